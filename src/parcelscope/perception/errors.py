"""What goes wrong with a model."""


class ModelError(RuntimeError):
    """A model that cannot be loaded. The message says what to do."""
