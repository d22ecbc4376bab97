PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
DEV_READY := .venv/dev-ready
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock
# One thread a process, since the processes already fill the cores.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.DEFAULT_GOAL := help
.PHONY: help install demo test newest sim lint bench lock icarus verilator

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

install: $(DEV_READY) ## Install the package and every extra in .venv

demo: $(READY) ## Name twelve notes and transcribe a melody, through the golden model and the RTL
	@$(BIN)/houghchip demo --picture build/edges.png

test: $(DEV_READY) icarus verilator ## Run all tests, the cocotb benches among them
	$(PYTEST) $(ARGS)

newest: $(DEV_READY) ## Try the wheel on the newest Python and the newest dependencies
	.ci/newest $(ARGS)

sim: $(DEV_READY) icarus ## Run the cocotb benches alone
	$(PYTEST) -m cocotb $(ARGS)

lint: $(DEV_READY) ## Check style, types and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(DEV_READY) icarus verilator ## Measure speed, each row against its rival in one run
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(BIN)/uv ## Pin the newest development versions in requirements.lock
	$(BIN)/uv pip compile --quiet --upgrade --extra dev --python-version 3.11 --no-header \
		--no-annotate --output-file requirements.lock pyproject.toml

$(BIN)/uv:
	@echo "Setting up .venv"
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "houghchip needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check uv

# Installing compiles the fast engine. `editables` is what an editable install imports through.
$(READY) $(DEV_READY): pyproject.toml requirements.lock hatch_build.py $(wildcard model/*.[ch] model/*/*.[ch]) | $(BIN)/uv

$(READY):
	@echo "Installing houghchip in .venv"
	@$(INSTALL) --reinstall-package houghchip editables --editable .
	@touch $@

$(DEV_READY):
	@echo "Installing houghchip and the development tools in .venv"
	@$(INSTALL) --reinstall-package houghchip --editable '.[dev]'
	@touch $(READY) $@

icarus: PROGRAM := iverilog
verilator: PROGRAM := verilator
icarus verilator:
	@command -v $(PROGRAM) >/dev/null && exit; \
	if command -v apt-get >/dev/null; then install="$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq $(PROGRAM)"; \
	elif command -v dnf >/dev/null; then install="$(SUDO) dnf install -y $(PROGRAM)"; \
	elif command -v pacman >/dev/null; then install="$(SUDO) pacman -S --noconfirm $(PROGRAM)"; \
	elif command -v brew >/dev/null; then install="brew install $(PROGRAM:iverilog=icarus-verilog)"; \
	else echo "This needs the simulator $(PROGRAM): install it, and run make again."; exit 1; fi; \
	echo "This needs the simulator $(PROGRAM), which is missing. Installing it with: $$install"; \
	eval "$$install"

include $(wildcard hw/*.mk sim/*.mk tools/*.mk)
