PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

# The tests that need no model, browser, database server or torch.
QUICK := $(addprefix tests/,geometry photo decision report datasets cli/inspection test_examples.py test_pipeline.py test_formats.py)

.PHONY: demo serve quick test thorough lint format audit

demo: .venv/.base
	$(BIN)/parcelscope demo

serve: .venv/.base
	$(BIN)/parcelscope serve

quick: lint
	$(BIN)/pytest -q -m "not slow" $(QUICK)

test: lint
	$(BIN)/pytest

thorough: .venv/.dev
	$(BIN)/pytest --thorough

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Asks PyPI for known security holes in every pinned version. A package that cannot be looked up is a failure.
audit: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt pip-audit
	$(BIN)/pip-audit --strict --no-deps --disable-pip --requirement constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev,detectors,llm,postgres,ray,s3,train]"
	@touch $@ .venv/.base
