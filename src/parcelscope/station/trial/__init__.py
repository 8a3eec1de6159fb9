"""The guided trial: from findings at the dock to a validation, with no terminal."""
