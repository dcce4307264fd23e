PYTHON ?= python3
BIN := .venv/bin
PYTEST := -m pytest --numprocesses auto

.PHONY: demo test test-hosts lint

demo: .venv/installed
	$(BIN)/python reproduce.py --agent $(BIN)/terragraph

# `make test COVERAGE=1` also measures coverage, and fails under the floor in pyproject.toml.
test: .venv/installed-test .venv/installed-related .venv/installed-server
	$(BIN)/python -m compileall -q terragraph
ifeq ($(COVERAGE),1)
	rm -rf build/coverage
	$(BIN)/python $(PYTEST) -m unmeasured
	$(BIN)/python -m coverage run $(PYTEST) -m 'not unmeasured'
	$(BIN)/python -m coverage combine --quiet
	$(BIN)/python -m coverage report
else
	$(BIN)/python $(PYTEST)
endif

# Runs real coding agents against a scripted model. It needs Linux, npm, iproute2 and tmux.
test-hosts: .venv/installed-test .venv/installed-server build/hosts/installed
	$(BIN)/python -m compileall -q terragraph
	tests/hosts/offline.sh $(BIN)/python -m pytest tests/hosts/test_*.py

lint: .venv/installed-lint .venv/installed-related .venv/installed-server
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

build/hosts/installed: tests/hosts/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	npm install --prefix $(@D) --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
