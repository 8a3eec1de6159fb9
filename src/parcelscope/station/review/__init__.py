"""Deciding what happens to a parcel."""
