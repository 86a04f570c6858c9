PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
AXE := .venv/axe/node_modules/axe-core

.PHONY: train test test-slow test-all test-lens test-firefox test-browsers lint bench findings floors manual site

train: $(READY)
	$(BIN)/python train.py --pos_enc --gpus 1

test: $(READY)
	$(BIN)/python -m pytest -n 2 -m "not slow"

test-slow: $(READY) $(AXE)
	$(BIN)/python -m pytest -n 2 -m slow

test-all: $(READY) $(AXE)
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

# The pages' tests again, in the system's Firefox.
test-firefox: $(READY) $(AXE)
	PAGE_BROWSER=firefox $(BIN)/python -m pytest -n 2 tests/explorer

# WebKit too. It needs WebKitWebDriver with a display, such as that of xvfb-run.
test-browsers: test-firefox
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[browsers]"
	$(BIN)/python -m pytest -s tests/in_webkit.py

bench: $(READY)
	$(BIN)/python -m benchmarks.speed

findings: $(READY)
	$(BIN)/python -m benchmarks.findings $(SECTIONS)

manual: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[docs]"
	$(BIN)/python -m mkdocs build --strict

site: manual
	$(BIN)/python examples/class_site.py site

# The tests, on the lowest version that pyproject.toml allows of each dependency.
# TensorBoard 2.20 needs the pkg_resources of an older setuptools.
floors:
	$(PYTHON) -m venv .venv-floors
	sed -nE '/^dependencies/,/^]/s/ *"(.*)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv-floors/floors.txt
	.venv-floors/bin/python -m pip install --quiet --constraint .venv-floors/floors.txt --editable ".[dev]" "setuptools<81"
	.venv-floors/bin/python -m pytest -n 2

$(AXE): | $(READY)
	npm install --silent --no-save --no-package-lock --prefix .venv/axe axe-core@4.14.1

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt --editable ".[dev,dask]" \
		|| (echo "The pinned versions did not install. Trying the ranges in pyproject.toml." \
		&& $(BIN)/python -m pip install --quiet --editable ".[dev,dask]")
	touch $@
