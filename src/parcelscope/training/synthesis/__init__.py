"""Rendered parcels with exact masks. Lengths are in parcel widths, and y points up."""
