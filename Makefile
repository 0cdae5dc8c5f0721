PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: setup demo test lint test-long test-real bench bench-bill bench-own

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

# Needs Linux and micromamba.
bench: $(READY)
	$(BIN)/python -m tests.benchmarks.peers

bench-bill: $(READY)
	$(BIN)/python -m tests.benchmarks.bill

bench-own: $(READY)
	for name in scale metadata sessions relays sdk terminal; do \
		$(BIN)/python -m tests.benchmarks.$$name || exit 1; done
