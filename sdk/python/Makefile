# `make` alone lists the targets. They need Python 3.11 or later, as LangChain and Pydantic AI do. `test` also needs Go, unless
# REMIT_BIN names a built remit.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := help

PYTHON ?= python3
TOOLS := $(abspath ../../.tools)
UV_VERSION := 0.13.15
UV := $(TOOLS)/uv@$(UV_VERSION)/bin/uv
# The environment is named for its pins, and does not hold the package itself, so checkouts can share it.
VENV := $(TOOLS)/venvs/sdk-python-$(firstword $(shell cksum < requirements.txt))
BIN := $(VENV)/bin
export PYTHONPATH := $(abspath src)
# Many images set this. Each interpreter that a test starts would then compile the frameworks again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: install
install: $(VENV)/installed ## Install the pinned packages under the top-level .tools/, and link .venv to them
	@[[ .venv -ef "$(VENV)" ]] || ln -sfn "$(VENV)" .venv

.PHONY: test
test: install ## Test against the real server and the real frameworks; ARGS go to pytest
ifndef REMIT_BIN
	$(MAKE) -C ../.. build
endif
	REMIT_BIN="$(or $(REMIT_BIN),$(abspath ../../bin/remit))" UV="$(UV)" "$(BIN)/python" -m pytest -q $(ARGS)

.PHONY: test-core
test-core: $(UV) ## Test all but the adapters with another Python, as in `make test-core PYTHON=python3.10`
	REMIT_BIN="$(or $(REMIT_BIN),$(abspath ../../bin/remit))" "$(UV)" run --quiet --no-project --isolated --python "$(PYTHON)" \
	  --with httpx,anyio,pyjwt,cryptography,pydantic,pytest python -m pytest -q tests/core

.PHONY: lint
lint: install ## Lint and check the layout; `.venv/bin/ruff format` corrects it
	"$(BIN)/ruff" check --quiet
	"$(BIN)/ruff" format --quiet --diff

.PHONY: typecheck
typecheck: install ## Check the sources with strict mypy
	"$(BIN)/mypy"

.PHONY: dist
dist: DESTINATION ?= ../../dist
dist: install ## Build the wheel into the top-level dist/
	"$(BIN)/python" -m hatchling build --target wheel --directory "$(DESTINATION)"

.PHONY: pin
pin: $(UV) ## Write requirements.txt anew, with the latest versions that pyproject.toml allows
	"$(UV)" pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras --group dev --no-annotate \
	  --custom-compile-command 'make pin' --output-file requirements.txt pyproject.toml

$(UV):
	"$(PYTHON)" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --target "$(TOOLS)/uv@$(UV_VERSION)" uv==$(UV_VERSION)

$(VENV)/installed: | $(UV)
	"$(UV)" venv --quiet --clear --python "$(PYTHON)" "$(VENV)"
	"$(UV)" pip sync --quiet --python "$(VENV)" requirements.txt
	touch "$@"
