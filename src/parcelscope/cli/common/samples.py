"""The sample pictures that come with the package."""

from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "samples"
SAMPLES_NOTICE = "These sample pictures are the project's own renders, not photos of real parcels."
