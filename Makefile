PYTHON ?= python3
EXTRAS ?= all,dev
# Python compiles what it imports. Compiling everything would double the installation's time.
PIP_FLAGS ?= --no-compile
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin

.PHONY: quickstart test lint pytest benchmark setup system-packages lock

quickstart: setup
	$(BIN)/shiftlab run tune_specs/quickstart.yaml --out results/quickstart $(ARGS)

test: setup
	scripts/system-packages.sh tests
	$(MAKE) --jobs 2 lint pytest  # side by side, since the tests often wait for Ray

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest:
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

benchmark: setup
	$(BIN)/pip install --quiet --disable-pip-version-check -c requirements.lock -e '.[peers]'
	$(BIN)/python -m benchmarks $(ARGS)

setup: .venv/installed

system-packages:
	PYTHON=$(PYTHON) scripts/system-packages.sh

.venv/installed: requirements.lock setup.cfg | system-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check $(PIP_FLAGS) -c requirements.lock -e '.[$(EXTRAS)]'
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -c requirements.lock dm_control  # see setup.cfg
	touch $@

# After changing setup.cfg: pins what .venv now holds.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//' > requirements.lock
