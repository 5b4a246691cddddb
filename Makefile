PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint format docs bench-setup

demo: .venv/.run-installed
	$(BIN)/queryforest demo

test: .venv/.dev-installed
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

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
