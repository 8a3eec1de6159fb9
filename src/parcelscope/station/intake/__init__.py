"""The ways in which photos reach the station."""
