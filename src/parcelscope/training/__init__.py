"""Making a model: rendered parcels, the network and its training."""
