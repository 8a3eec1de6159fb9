from importlib import import_module

import pytest
import typer
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.cli.common.messages import needs_extra


def run(*arguments):
    return CliRunner().invoke(app, ["policy", *arguments], catch_exceptions=False)


def test_losses_and_where_the_action_changes():
    lines = [" ".join(line.split()) for line in run("--p", "0.1").stdout.splitlines()]
    assert {"hold 6 2 5.6", "review from p = 0.05128 to 0.8", "At p = 0.1, the best action is review."} <= set(lines)


def test_the_printed_example_loads_as_the_default(tmp_path):
    (path := tmp_path / "policy.toml").write_text(run("--example").stdout)
    assert run(str(path)).stdout == run().stdout


@pytest.mark.parametrize("arguments", [["--p", "10"], ["--p", "nan"], ["gone.toml"]])
def test_wrong_calls(arguments):
    result = run(*arguments)
    assert result.exit_code == 2
    assert arguments[-1] in result.stderr


def test_a_missing_extra_is_named(capsys):
    with pytest.raises(typer.Exit), needs_extra("train"):
        import_module("an_absent_package")
    assert 'pip install ".[train]"' in capsys.readouterr().err
