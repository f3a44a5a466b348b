PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench gallery docs

demo: $(VENV)/.core
	$(BIN)/qlinreg compare diabetes

# One thread a worker: the workers already fill the cores.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 RAYON_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

gallery: $(VENV)/.dev
	$(BIN)/python circuits/generate.py

docs: $(VENV)/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/docs

$(VENV)/.docs: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	touch $@ $(VENV)/.core

$(VENV)/.bench: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	touch $@ $(VENV)/.dev $(VENV)/.core

$(VENV)/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear $(VENV)

$(VENV)/.core: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.core
