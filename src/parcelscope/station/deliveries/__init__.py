"""Deliveries, and claims for what came damaged or did not come."""
