PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PEERS := .peers/.installed

.PHONY: install demo serve test test-images lint openapi lock bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,torch]'
	touch $@

demo: install
	$(BIN)/python examples/digits.py

serve: install
	$(BIN)/viewfuse serve

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Runs the images' install steps in a new environment, which takes minutes.
test-images: install
	$(BIN)/pytest -m images

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Such as `make bench SUITES="jobs peers" DATA=folder`; see docs/benchmarks.md.
bench: install $(PEERS)
	$(BIN)/python -m benchmarks $(SUITES) --peers .peers/bin/python $(if $(DATA),--data '$(DATA)')

$(PEERS): benchmarks/peers/requirements.txt benchmarks/peers/no-deps.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement benchmarks/peers/requirements.txt
	.peers/bin/pip install --quiet --no-deps --requirement benchmarks/peers/no-deps.txt
	touch $@

openapi:
	$(BIN)/python -m viewfuse_service.app > openapi/openapi.json

# Pins what is installed. A local tag such as torch's +cpu is dropped, as PyPI does not have it.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
