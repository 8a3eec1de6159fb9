"""The station: photos come in, people decide, and the record is kept. docs/station.md describes the day's flow.

`store/` keeps rows and photos, `core.py` binds them to a model, the modules beside it are one job each, and `web/`
puts those jobs on HTTP.
"""
