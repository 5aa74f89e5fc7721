PYTHON ?= python$(shell cat .python-version)
EXTRAS ?= all,dev
TESTS ?= not slow
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
# torch brings gigabytes of CUDA libraries, which uv unpacks far faster than pip does.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock

.PHONY: quickstart test test-all lint pytest benchmark setup system-packages test-packages lock

quickstart: setup
	$(BIN)/shiftlab run tune_specs/quickstart.yaml --out results/quickstart $(ARGS)

test: system-packages
	$(MAKE) --jobs 2 setup test-packages
	$(MAKE) --jobs 2 lint pytest  # side by side, since the tests often wait for Ray

test-all:
	$(MAKE) test TESTS=

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Three workers on two cores too, since one often waits.
pytest:
	$(BIN)/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder -m '$(TESTS)'

benchmark: setup
	$(INSTALL) -e '.[peers]'
	$(BIN)/python -m benchmarks $(ARGS)

setup: .venv/installed

system-packages:
	PYTHON=$(PYTHON) scripts/system-packages.sh

test-packages:
	scripts/system-packages.sh tests

.venv/installed: .python-version requirements.lock setup.cfg | system-packages
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(INSTALL) -e '.[$(EXTRAS)]'
	$(INSTALL) --no-deps dm_control  # see setup.cfg
	touch $@

# After changing setup.cfg: pins what .venv now holds.
lock:
	$(BIN)/uv pip freeze --python $(BIN)/python --exclude-editable | sed 's/+cpu//' > requirements.lock
