"""Importing parcelscope stops the libraries that it uses from reporting to their makers."""

import os
import subprocess
import sys

import pytest

SWITCHES = ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK")
HUB = "from huggingface_hub import constants"


@pytest.mark.parametrize("imports", [f"import parcelscope; {HUB}", f"{HUB}; import parcelscope"])
def test_the_hub_clients_telemetry_is_off_whichever_is_imported_first(imports):
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    program = f"{imports}; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).strip() == "True"
