PYTHON ?= python3
OUT ?= runs/quickstart
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/twins run quickstart --out "$(OUT)"

test: .venv/.installed-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.py constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.installed-dev: setup.py constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch .venv/.installed $@
