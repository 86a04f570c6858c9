PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: train test test-slow test-all test-lens test-browsers lint bench findings floors site

train: $(READY)
	$(BIN)/python train.py --pos_enc --gpus 1

test: $(READY)
	$(BIN)/python -m pytest -n 2 -m "not slow"

test-slow: $(READY)
	$(BIN)/python -m pytest -n 2 -m slow

test-all: $(READY)
	$(BIN)/python -m pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.6.12 check --error-on-warnings

# Tests against other people's code: TransformerLens, and the plain references of fla-core. The first
# brings many packages of its own, so they get an environment of their own.
test-lens:
	$(PYTHON) -m venv .venv-lens
	.venv-lens/bin/python -m pip install --quiet "$$(grep ^torch== constraints.txt)" --editable ".[dev,lens]"
	.venv-lens/bin/python -c "import transformer_lens"
	.venv-lens/bin/python -m pip install --quiet --no-deps "fla-core>=0.6,<0.7" einops
	.venv-lens/bin/python -m pytest tests/analysis/test_inside.py tests/nn/test_mixers.py -k "transformer_lens or fla_core"

# It needs Firefox with geckodriver, or WebKitWebDriver with a display, such as that of xvfb-run.
test-browsers: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[browsers]"
	$(BIN)/python -m pytest -s tests/other_browsers.py

bench: $(READY)
	$(BIN)/python -m benchmarks.speed

findings: $(READY)
	$(BIN)/python -m benchmarks.findings $(SECTIONS)

site: $(READY)
	$(BIN)/python examples/class_site.py site

# The tests, on the lowest version that pyproject.toml allows of each dependency.
# TensorBoard 2.20 needs the pkg_resources of an older setuptools.
floors:
	$(PYTHON) -m venv .venv-floors
	sed -nE '/^dependencies/,/^]/s/ *"(.*)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv-floors/floors.txt
	.venv-floors/bin/python -m pip install --quiet --constraint .venv-floors/floors.txt --editable ".[dev]" "setuptools<81"
	.venv-floors/bin/python -m pytest -n 2

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt --editable ".[dev,dask]" \
		|| (echo "The pinned versions did not install. Trying the ranges in pyproject.toml." \
		&& $(BIN)/python -m pip install --quiet --editable ".[dev,dask]")
	touch $@
