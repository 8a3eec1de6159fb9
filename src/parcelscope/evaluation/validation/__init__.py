"""Calibrating on a site's confirmed outcomes, and proving the whole workflow there. See docs/validation.md."""
