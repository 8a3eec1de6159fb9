"""Automatic decisions: what must be shown before they start, and what stops them."""
