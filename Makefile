PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
READY := .venv/.ready
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11.0 --no-annotate \
	--custom-compile-command "make pins"
# Notebook kernels must find this environment's Python first.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: serve book test test-fast test-oldest lab lint bench numpyro pymc pymc-run pins

serve: book
	@echo "The book is at http://127.0.0.1:$(PORT)/ (Ctrl-C stops it; PORT=8001 picks another port)"
	@$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

book: $(READY)
	$(BIN)/jupyter-book build . --warningiserror --keep-going

test: $(READY)
	$(BIN)/python -m pytest -n auto --dist worksteal

test-fast: $(READY)
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not slow"

# The oldest versions that pyproject.toml allows, in an environment of their own.
test-oldest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python _build/oldest
	$(BIN)/uv pip install --quiet --python _build/oldest --resolution lowest-direct \
		--all-extras -r pyproject.toml -e .
	$(BIN)/uv pip install --quiet --python _build/oldest --group test nbclient pyyaml
	_build/oldest/bin/python -m pytest -n auto --dist worksteal -m "not slow"

# Containers often run as root. JupyterLab still listens on loopback only, and asks for a token.
lab: $(READY)
	$(BIN)/jupyter lab --notebook-dir book --allow-root

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks

numpyro: $(READY)
	$(INSTALL) -r book/requirements-numpyro.txt

pymc: $(READY)
	$(INSTALL) -r book/requirements-pymc.txt

pymc-run: pymc
	$(BIN)/python -m book._tools.pymc_run

pins: $(READY)
	$(COMPILE) pyproject.toml --all-extras --group book --group test --group lint -o requirements.txt
	$(COMPILE) --group numpyro --constraints requirements.txt -o book/requirements-numpyro.txt
	$(COMPILE) --group pymc --constraints requirements.txt -o book/requirements-pymc.txt

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) book/_tools/check_python.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) -r requirements.txt -e .
	@touch $@
