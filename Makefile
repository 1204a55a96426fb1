PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

LIBRARIES := test-openspiel test-torchrl test-tianshou test-minari test-language-models test-jax

.PHONY: demo test lint docs test-slow test-kernels test-installed $(LIBRARIES)

demo: .venv/train.stamp
	$(BIN)/scorpion demo

# The kernels are compiled first, so that the two test processes do not both compile them.
test: .venv/dev.stamp
	$(BIN)/scorpion compile
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev.stamp
	$(BIN)/python docs/_site/stage.py
	$(BIN)/zensical build --clean --strict

# These tests cover training, long games, the browser, the site, Dask, the notebook and compiling from scratch.
test-slow: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 -m slow

# Kernels check no bounds, so their tests run with Numba's checks on, and then uncompiled to measure coverage.
test-kernels: .venv/dev.stamp
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses 2 tests/env tests/agents/test_graph_network.py
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses 2 -m '' tests/agents/test_players.py
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run -m pytest tests/env/test_uncompiled.py tests/env/test_kernels.py tests/env/test_cycles.py
	$(BIN)/coverage report --show-missing --fail-under 95

test-installed: .venv/dev.stamp
	$(BIN)/pytest tests/installed --installed

# Each library is installed in its own small environment that extends .venv, so .venv needs none of them.
test-openspiel: NEEDS := open-spiel
test-torchrl: NEEDS := torchrl
test-language-models: NEEDS := openai transformers
test-minari: NEEDS := "minari[create]"
test-jax: NEEDS := jax mctx optax pgx
# `make lint` runs without JAX and treats its types as Any, so the JAX code is type-checked again here.
test-jax: THEN := .venv/libraries/jax/bin/python -m mypy --cache-dir .mypy_cache/jax scorpion_env/jax examples/ppo_jax.py examples/mctx_search.py experiments/jax_speed.py
test-tianshou: NEEDS := tianshou
# Tianshou requires older versions of these two packages.
test-tianshou: OLDER := filelock==3.32.7 pandas==2.3.3

$(LIBRARIES): test-%: .venv/dev.stamp
	$(BIN)/python tests/libraries/install.py .venv/libraries/$* $(NEEDS) $(OLDER)
	.venv/libraries/$*/bin/python -m pytest tests/libraries/test_$(subst -,_,$*)*.py
	$(THEN)

# Each extra has its own stamp file, so that the demo does not have to install the test tools.
.venv/%.stamp: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[$*]"
	touch $@
