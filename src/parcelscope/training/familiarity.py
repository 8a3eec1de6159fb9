"""What training parcels look like to the backbone, so that inference can tell when one is unlike them all."""

import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from torch import Tensor

from parcelscope.perception.outputs import GRID

from .backbone import WIDTH
from .cache import Cache
from .losses import shares

LOOKS, PATCHES_A_LOOK = 3000, 8


def typical_patches(cache: Cache, count: int) -> Tensor:
    """(count, WIDTH) unit vectors: cluster centres of patches that lie on parcels."""
    torch.manual_seed(0)
    patches = []
    for indices in torch.randperm(len(cache))[:LOOKS].split(32):
        batch = cache.batch(indices.numpy())
        on_parcel = batch.features[..., -WIDTH:][shares(batch.parcels, 2, GRID)[..., 1] > 0.7].float().cpu()
        patches.append(on_parcel[torch.randperm(len(on_parcel))[: max(count, PATCHES_A_LOOK * len(indices))]])
    clusters = KMeans(count, n_init=1, max_iter=30, random_state=0).fit(F.normalize(torch.cat(patches)).numpy())
    return F.normalize(torch.from_numpy(clusters.cluster_centers_))
