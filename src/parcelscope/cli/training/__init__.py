"""Commands that train, calibrate and validate a model."""
