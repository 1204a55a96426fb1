PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint test-slow test-kernels test-installed

demo: .venv/train.stamp
	$(BIN)/scorpion demo

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The long games of the released agents, and the tests that compile in a process of their own.
test-slow: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 -m slow

# Kernels check no bounds, so run their tests with checks on, and then uncompiled to see what they reach.
test-kernels: .venv/dev.stamp
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses 2 tests/env tests/agents/test_players.py
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run -m pytest tests/env/test_uncompiled.py tests/env/test_kernels.py
	$(BIN)/coverage report --show-missing --fail-under 95

test-installed: .venv/dev.stamp
	$(BIN)/pytest tests/installed --installed

# One stamp for each extra, so that the demo does not wait for the test tools.
.venv/%.stamp: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[$*]"
	touch $@
