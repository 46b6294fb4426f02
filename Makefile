PYTHON ?= python3
OUT ?= runs/quickstart
MARKED ?= not long
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest -q -n auto --dist loadgroup --no-loadscope-reorder
# Third-party builds of the real rclpy, for tests where no ROS is sourced. 9.1.2 is Kilted's, and
# 7.1.6 Jazzy's.
RCLPY ?= 9.1.2
ROS_WHEELS := 'ros-rclpy[fastrtps]==$(RCLPY)' ros-diagnostic-msgs ros-geometry-msgs \
	ros-sensor-msgs ros-std-srvs ros-trajectory-msgs ros-visualization-msgs

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
# The tests start hundreds of processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo bench docs install-dev test test-long lint style types

demo: .venv/.installed
	$(BIN)/twins run quickstart --out "$(OUT)"

bench: install-dev
	$(BIN)/python benchmarks/speed.py $(if $(KIT),--kit "$(KIT)") $(BENCH)

docs: .venv/.installed-dev
	rm -rf build/pages && mkdir -p build/pages
	cp -r README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff docs examples build/pages
	$(BIN)/zensical build --clean --strict

install-dev: .venv/.installed-dev
	$(BIN)/python -c 'import rclpy, visualization_msgs' 2>/dev/null || $(INSTALL) $(ROS_WHEELS)

test: install-dev
	$(PYTEST) -m '$(MARKED)' --maxprocesses 4

test-long: install-dev
	$(PYTEST) -m long --maxprocesses 2

lint: style types

style: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

types: .venv/.installed-dev
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.py constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.installed-dev: setup.py constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch .venv/.installed $@
