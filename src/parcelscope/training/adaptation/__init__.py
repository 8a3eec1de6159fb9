"""Adapting a model to a site, from whatever labels it has. `plan.py` is the place to start reading."""
