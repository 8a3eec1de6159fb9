"""The inspections that a station has stored: their tracking numbers, labels, pictures, search and statistics."""
