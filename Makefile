PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint setup python

run: python
	@$(PYTHON) scripts/install.py run $(ARGS)

# One thread a process: the tests run side by side.
test: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: python
	@$(PYTHON) scripts/install.py

python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Liftplan needs Python 3.11 or newer: make PYTHON=python3.11")'
