PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
TABLES := .cache/price-tables

.PHONY: setup demo test lint test-long test-real prices bench bench-bill bench-own

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(READY)
	@$(BIN)/python -m tests.support.demo

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses auto

lint: $(READY)
	.ci/lint

# The seeded fault and fuzz tests, at full length.
test-long: $(READY)
	AMA_TEST_LONG=1 $(BIN)/pytest --quiet --numprocesses auto --timeout 3600

# Needs micromamba, node and npm, and downloads the servers and a small model.
test-real: $(READY)
	$(BIN)/pytest --quiet --timeout 1800 tests/real

# Lists where the models and prices differ from the newest litellm's and genai-prices'.
# Only litellm's table is read, so its dependencies are left out.
prices: $(READY)
	@$(BIN)/python -m pip install --quiet --upgrade --target $(TABLES) --no-deps litellm
	@$(BIN)/python -m pip install --quiet --upgrade --target $(TABLES) genai-prices
	@PYTHONPATH=$(TABLES) $(BIN)/python -m tests.support.price_tables

# Needs Linux and micromamba.
bench: $(READY)
	$(BIN)/python -m tests.benchmarks.peers

bench-bill: $(READY)
	$(BIN)/python -m tests.benchmarks.bill
	$(BIN)/python -m tests.benchmarks.bill.mcp

bench-own: $(READY)
	for name in scale features metadata sessions relays sandbox sdk terminal; do \
		$(BIN)/python -m tests.benchmarks.$$name || exit 1; done
