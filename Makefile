PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/python reproduce.py --agent $(BIN)/terragraph

test: .venv/installed-test .venv/installed-related .venv/installed-server
	$(BIN)/python -m compileall -q terragraph
	$(BIN)/python -m pytest --numprocesses auto

lint: .venv/installed-lint .venv/installed-related .venv/installed-server
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
