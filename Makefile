PYTHON ?= python3
# The extra `tpm` compiles against libtss2-dev. Without it, its tests skip.
EXTRAS ?= dev
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench

demo: .venv/product
	$(BIN)/hushword demo --out demo --overwrite

# The tests start hundreds of processes, which would each compile the source where Python keeps no bytecode.
test: .venv/development
	$(BIN)/python -m compileall -q src
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites docs/figures.md: all of it, or with SUBJECTS="planner audit" those sections.
bench: .venv/development
	$(BIN)/python -m benchmarks $(SUBJECTS)

.venv/product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hushword needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/development: .venv/product
	$(PIP) --editable '.[$(EXTRAS)]'
	touch $@
