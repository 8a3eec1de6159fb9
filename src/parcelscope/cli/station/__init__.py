"""Commands that run and administer a station."""
