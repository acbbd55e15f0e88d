# `make` alone lists the targets. They need Node 20 or later, and `test` also needs Go unless REMIT_BIN names a built remit.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := help

# The Go tests keep the same stamp, so the packages are installed once for both.
INSTALLED := node_modules/.installed

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: install
install: $(INSTALLED) ## Install the pinned packages

.PHONY: test
test: $(INSTALLED) ## Test against the real server and the real frameworks
ifndef REMIT_BIN
	$(MAKE) -C ../.. build
endif
	REMIT_BIN="$(or $(REMIT_BIN),$(abspath ../../bin/remit))" node --import tsx --test --test-concurrency=2 --test-reporter=spec test/*.test.ts

.PHONY: lint
lint: $(INSTALLED) ## Lint and check the layout; `npx biome check --write` corrects it
	node_modules/.bin/biome ci --error-on-warnings

.PHONY: typecheck
typecheck: $(INSTALLED) ## Check the sources and the tests with strict tsc
	node_modules/.bin/tsc

.PHONY: dist
dist: DESTINATION ?= ../../dist
dist: $(INSTALLED) ## Pack the tarball into the top-level dist/
	rm -rf dist
	npm run --silent prepack
	mkdir -p "$(DESTINATION)"
	npm pack --silent --ignore-scripts --pack-destination "$(DESTINATION)"

$(INSTALLED): package-lock.json
	cmp -s $< $@ || npm ci --prefer-offline --loglevel=error
	cp $< $@
