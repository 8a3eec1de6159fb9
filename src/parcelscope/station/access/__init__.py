"""Who may use the station: accounts, passwords and tokens."""
