"""The `thresholds.json` that model folders of version 0.1 have in place of a manifest."""

from parcelscope.digests import short_digest
from parcelscope.perception.manifest import Manifest, Thresholds
from parcelscope.record import Frozen, SchemaVersion


class ReleasedThresholds(Frozen):
    schema_version: SchemaVersion = 1
    candidate: float = 0.12
    parcel: float = 0.5
    sound_parcel: float = 0.66
    clear: float = 0.7
    borderline: tuple[float, float] = (-1.5, 1.5)
    damage_peak: float = 2.5
    damage_trust: float = 0.5
    damage_depth: float = 1.25
    damage_edge: tuple[float, float] = (0.0, 1.6)
    breach: float = 1.3
    hint: float = 0.0
    kind: float = 0.5
    hidden: float = 0.05
    familiar: float = 0.6

    def manifest(self) -> Manifest:
        """Today's defaults, with this file's values where they mean the same. These networks score parcels lower."""
        kept = self.model_dump(include=set(Thresholds.model_fields))
        sound, wrecked = self.borderline
        renamed = {"clear": self.sound_parcel, "borderline": (wrecked - sound) / 2, "wrecked": wrecked, "suspect": 0}
        return Manifest(glance_side=224, thresholds=Thresholds(**kept | renamed))

    def model_version(self, network: str) -> str:
        """The version that release 0.1 gave this model, and wrote into its calibration."""
        return short_digest(network + self.model_dump_json(exclude_unset=True))
