"""Calibrating a model on a site's labelled scans, and validating the workflow there. See docs/validation.md."""
