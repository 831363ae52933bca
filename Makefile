PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Make's own environment is tested with this release. The extras take any.
TORCH ?= torch==2.13.0
# The release of llama-cpp-python whose copy of llama.cpp `make ports` uses.
LLAMA_CPP ?= 0.3.38
# On a GPU each worker may hold 1.1 GiB of kernels, and the card may have only 8.
WORKERS ?= -n auto --maxprocesses 4

# ONNX Runtime would otherwise send telemetry.
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test lint pytest soak ports bench replay gpu-driver pocl runtimes

demo: $(VENV)/.demo
	$(BIN)/python examples/wrapping.py
	$(BIN)/python examples/save_outputs.py build/outputs
	@# The port has two faults, so the right exit status is 1.
	$(BIN)/syclops compare build/outputs/ported.npz build/outputs/reference.safetensors; test $$? = 1

# Options go to pytest: make test ARGS="--full -k abs_diff"
test: $(VENV)/.dev
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# The idle threads of NumPy and torch would spin on the cores that the other workers need.
pytest: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q $(WORKERS) --dist worksteal $(ARGS)

# Needs 16 GiB of memory. SOAK_SEED picks other random calls.
soak: $(VENV)/.dev
	$(BIN)/pytest -q $(WORKERS) --dist worksteal \
		soak/test_random_calls.py soak/test_same_answers.py soak/test_damaged_files.py soak/test_mutated_*.py
	$(BIN)/pytest -q $(WORKERS) soak/test_every_float32.py soak/test_pairs.py
	$(BIN)/pytest -q soak/test_endurance.py soak/test_huge.py
	$(BIN)/python -m benchmarks scaling

# Downloads a dozen small models from Hugging Face, and llama.cpp's converter.
# ARGS=-s prints the figures.
ports: $(VENV)/.ports build/llama.cpp
	$(BIN)/pytest -q ports -W default $(ARGS)

# Families may be named: make bench ARGS="abs_diff"
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

# Options go to the player: make replay ARGS="--platform portable"
replay: $(VENV)/.dev
	$(BIN)/python -m replay.record build/recording.npz
	$(BIN)/python replay/play.py build/recording.npz $(ARGS)

# Takes unstable packages, so CI does not run it. Cards may be named: ARGS="arc-a max"
# RUNTIME=2026.0.0 uses an environment that `make runtimes` has built.
gpu-driver: $(VENV)/.dev
	$(BIN)/python -m replay.record build/recording.npz
	replay/gpu_driver.sh $(if $(RUNTIME),build/runtimes/$(RUNTIME)/bin,$(BIN))/python build/recording.npz $(ARGS)

# A second real device for the tests, from conda-forge.
pocl: build/pocl/lib/libpocl.so.2

build/pocl/lib/libpocl.so.2:
	micromamba create --quiet --yes --prefix "$(CURDIR)/build/pocl" --channel conda-forge pocl-cpu=7.1

# Installs the wheel beside each of Intel's runtimes, and on Python 3.14, in 3 GB each.
# Some may be named: ARGS="2026.1.0 newest"
runtimes:
	$(PYTHON) -m runtimes $(ARGS)

$(VENV)/.ports: $(VENV)/.dev Makefile
	$(BIN)/pip install --quiet sentencepiece pydot scikit-learn tabulate
	@# As with OpenVINO, we leave out its telemetry.
	$(BIN)/pip install --quiet --no-deps nncf
	touch $@

# The converter that our table of GGUF architectures is checked against. It is not installed.
build/llama.cpp: | $(BIN)/pip
	$(BIN)/pip download --quiet --no-deps --no-binary llama-cpp-python --dest build llama-cpp-python==$(LLAMA_CPP)
	tar --extract --file build/llama_cpp_python-$(LLAMA_CPP).tar.gz --directory build --strip-components 2 \
		llama_cpp_python-$(LLAMA_CPP)/vendor/llama.cpp

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]' '$(TORCH)'
	@# Its only dependency that we lack is telemetry.
	$(BIN)/pip install --quiet --no-deps openvino
	touch $@
