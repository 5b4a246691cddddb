PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# The tests start hundreds of processes. Each would compile the source again, and start a thread for each core.
TESTING := env -u PYTHONDONTWRITEBYTECODE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
KERNEL_TESTS := tests/engine tests/models/tree tests/models/test_forest.py tests/models/test_boosting.py \
	tests/strategies/test_density.py tests/test_sparse.py

.PHONY: demo kernels test test-bounds test-benchmarks lint format docs bench-setup

demo: .venv/.run-installed
	$(BIN)/queryforest demo

kernels: .venv/.dev-installed
	$(TESTING) $(BIN)/python -m queryforest.warm

test: kernels
	$(TESTING) $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-bounds: .venv/.dev-installed
	$(TESTING) NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(KERNEL_TESTS)

test-benchmarks: .venv/.dev-installed .venv/.bench-installed
	$(TESTING) $(BIN)/pytest tests/benchmarks

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/.dev-installed
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

docs: .venv/.docs-installed
	$(BIN)/mkdocs build

bench-setup: .venv/.bench-installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing queryforest into .venv"
	$(INSTALL) -e .
	@touch $@

.venv/.dev-installed .venv/.docs-installed .venv/.bench-installed: .venv/.%-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing queryforest[$*] into .venv"
	$(INSTALL) -e '.[$*]'
	@touch $@ .venv/.run-installed
