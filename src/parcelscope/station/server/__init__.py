"""The server process: its listener, its certificate and its background tasks."""
