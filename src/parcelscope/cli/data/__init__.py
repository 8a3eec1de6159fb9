"""Commands that convert, split and evaluate labelled data."""
