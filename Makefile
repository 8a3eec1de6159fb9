PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e
BIOME := node_modules/.bin/biome
TEMPLATES := src/parcelscope/station/web/templates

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

thorough: .venv/.dev $(BIOME)
	$(BIN)/pytest --thorough

lint: .venv/.dev $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci
	$(BIN)/djlint --check --lint $(TEMPLATES)

format: .venv/.dev $(BIOME)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIOME) check --write
	$(BIN)/djlint --reformat --quiet $(TEMPLATES) || true # it exits with 1 if it changed a file

# Asks PyPI for known security holes in every pinned version. A package that cannot be looked up is a failure.
audit: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt pip-audit
	$(BIN)/pip-audit --strict --no-deps --disable-pip --requirement constraints.txt

# This also installs axe-core, for the browser tests. The station itself needs nothing from npm.
$(BIOME): package-lock.json
	npm ci --silent --no-audit --no-fund
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev,detectors,llm,postgres,ray,s3,train]"
	@touch $@ .venv/.base
