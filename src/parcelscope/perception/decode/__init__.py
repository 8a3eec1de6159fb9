"""From the tensors of one look to parcels and damage. Coordinates here are shares of the look."""
