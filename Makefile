PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bench replay

demo: $(VENV)/.demo
	$(BIN)/python examples/wrapping.py

# Options go to pytest: make test ARGS="--full -k abs_diff"
test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

# Families may be named: make bench ARGS="abs_diff"
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

# Options go to the player: make replay ARGS="--platform portable"
replay: $(VENV)/.dev
	$(BIN)/python -m replay.record build/recording.npz
	$(BIN)/python replay/play.py build/recording.npz $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
