PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
STUBS ?= services
# Without bytecode, each worker would rewrite the assertions of every test file on every run.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile

export ORT_DISABLE_TELEMETRY := 1

.PHONY: compiled demo test test-quick lint stubs

demo: $(INSTALLED)
	$(BIN)/exaudit demo

test: compiled
	$(PYTEST) --no-loadscope-reorder $(TESTS)

# The tests that need no training, browser or server.
test-quick: compiled
	$(PYTEST) -m 'not slow' $(TESTS)

# The tests start many processes, and each would compile the source anew where Python may not keep bytecode.
compiled: $(INSTALLED)
	$(BIN)/python -m compileall -q services trainer

# Needs buf on the PATH.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	buf lint protos
	buf breaking protos --against tests/promises/released-protos.binpb
	buf format --diff --exit-code protos
	fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(MAKE) --silent stubs STUBS="$$fresh" && \
		diff -r -x '__*' "$$fresh/exaudit/v1" services/exaudit/v1

stubs: $(INSTALLED)
	$(BIN)/python -m grpc_tools.protoc -I protos protos/exaudit/v1/*.proto \
		--python_out=$(STUBS) --pyi_out=$(STUBS) --grpc_python_out=$(STUBS)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train,bert,parquet,payment,ray,dev]'
	touch $@
