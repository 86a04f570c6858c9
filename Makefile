PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: train test lint bench findings

train: $(READY)
	$(BIN)/python train.py --pos_enc --gpus 1

test: $(READY)
	$(BIN)/python -m pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks.speed

findings: $(READY)
	$(BIN)/python -m benchmarks.findings $(SECTIONS)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,dask]"
	touch $@
