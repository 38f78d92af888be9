PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
READY := .venv/.ready
# Notebook kernels must find this environment's Python first.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: serve book test lab lint bench

serve: book
	@echo "The book is at http://127.0.0.1:$(PORT)/ (Ctrl-C stops it; PORT=8001 picks another port)"
	@$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

book: $(READY)
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going

test: $(READY)
	$(BIN)/python -m pytest

# Containers often run as root. JupyterLab still listens on loopback only, and asks for a token.
lab: $(READY)
	$(BIN)/jupyter lab --notebook-dir book --allow-root

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements.txt -e .
	@touch $@
