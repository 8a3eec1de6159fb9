"""The station: photos come in, people decide, and the record is kept. docs/station.md describes the day's flow.

`store/` keeps rows and photos, `runtime/` binds them to a model, the other folders are one job each, and `web/`
puts those jobs on HTTP.
"""
