"""Where on a photo the network looks, and how the looks add up to a list of parcels."""
