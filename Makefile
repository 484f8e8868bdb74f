PYTHON ?= python3
VENV ?= .venv
NODE_OPCUA := tests/support/node_opcua
BENCHMARKS ?= scoring default_method

.PHONY: demo test lint bench clean

# One environment for each extra, so that the demo does not wait for the test tools.
.PRECIOUS: $(VENV)-%/ready
$(VENV)-%/ready: pyproject.toml .python-version
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(NODE_OPCUA)/node_modules: $(NODE_OPCUA)/package.json
	if command -v npm >/dev/null; then npm ci --prefix $(NODE_OPCUA) --no-audit --no-fund && touch $@; fi

demo: $(VENV)-train/ready
	$(VENV)-train/bin/lagwatch demo $(ARGS)

test: $(VENV)-dev/ready $(NODE_OPCUA)/node_modules
	$(VENV)-dev/bin/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(VENV)-dev/ready
	$(VENV)-dev/bin/ruff check .
	$(VENV)-dev/bin/ruff format --check .
	$(VENV)-dev/bin/mypy
	$(VENV)-dev/bin/lint-imports

# Peers get the best BLAS kernel for this CPU, whatever the environment asks for.
bench: $(VENV)-bench/ready $(NODE_OPCUA)/node_modules
	for name in $(BENCHMARKS); do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH=tools $(VENV)-bench/bin/python -m bench.$$name $(ARGS) || exit; \
	done

clean:
	rm -rf $(VENV)-* build dist $(NODE_OPCUA)/node_modules
