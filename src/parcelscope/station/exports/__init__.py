"""Files that the station writes for use elsewhere."""
