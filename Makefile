PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev,crosshair]"
	touch $@

demo: .venv/installed
	cd examples/lending && ../../$(BIN)/pytest --quiet --ponens-trace=trace.json && ../../$(BIN)/ponens gate

test: .venv/installed
	$(BIN)/pytest --quiet --numprocesses=auto --ponens-trace=trace.json

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
