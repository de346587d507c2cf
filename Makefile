PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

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

# The benchmarks that need no data or peers; docs/benchmarks.md has the others.
bench: install
	for name in latency report load chaos; do $(BIN)/python -m benchmarks.$$name || exit; done

openapi:
	$(BIN)/python -m viewfuse_service.app > openapi/openapi.json

# Pins what is installed. A local tag such as torch's +cpu is dropped, as PyPI does not have it.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
