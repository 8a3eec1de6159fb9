"""One module for each file format, and the shapes that the formats share."""
