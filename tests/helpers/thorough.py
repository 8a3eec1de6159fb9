"""For trials that have no quick size."""

import pytest


def only_thorough(sized):
    if sized(True, False):
        pytest.skip("runs with --thorough")
