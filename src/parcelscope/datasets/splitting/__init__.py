"""Finding the photos that show the same parcel, and keeping them on one side of a split."""
