"""Looking after the stored data: backup, retention and verification."""
