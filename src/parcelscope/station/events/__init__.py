"""Messages that the station sends to other systems."""
