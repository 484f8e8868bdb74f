PYTHON ?= python3
NODE_OPCUA := tests/support/node_opcua
BENCHMARKS ?= scoring default_method

.PHONY: demo test lint bench clean

# One environment for each extra, so that the demo does not wait for the test tools.
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(NODE_OPCUA)/node_modules: $(NODE_OPCUA)/package.json
	if command -v npm >/dev/null; then npm ci --prefix $(NODE_OPCUA) --no-audit --no-fund && touch $@; fi

demo: .venv-train/ready
	.venv-train/bin/lagwatch demo $(ARGS)

test: .venv-dev/ready $(NODE_OPCUA)/node_modules
	.venv-dev/bin/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

# Peers get the best BLAS kernel for this CPU, whatever the environment asks for.
bench: .venv-bench/ready $(NODE_OPCUA)/node_modules
	for name in $(BENCHMARKS); do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH=tools .venv-bench/bin/python -m bench.$$name $(ARGS) || exit; \
	done

clean:
	rm -rf .venv-* build dist $(NODE_OPCUA)/node_modules
