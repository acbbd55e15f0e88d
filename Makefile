# `make` alone lists the targets. build, test and run need only Go. Others install pinned tools into .tools/,
# some by npm, and the SDKs' targets need Python and Node.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := help
MAKEFLAGS += --no-builtin-rules --no-print-directory
export CGO_ENABLED := 0

# A tool's folder carries its version, so raising one installs it again.
TOOLS := $(CURDIR)/.tools
BUF := $(TOOLS)/buf@1.75.0/node_modules/.bin/buf
GOLANGCI_LINT := $(TOOLS)/golangci-lint@v2.15.0/golangci-lint
PROTOC_GEN_GO := $(TOOLS)/protoc-gen-go@v1.36.12/protoc-gen-go
PROTOC_GEN_GO_GRPC := $(TOOLS)/protoc-gen-go-grpc@v1.6.2/protoc-gen-go-grpc
CERBOS := $(TOOLS)/cerbos@0.55.0/cerbos
OPA := $(TOOLS)/opa@v1.22.4/opa
CONFORMANCE := $(TOOLS)/conformance@0.2.0-alpha.12/node_modules/.bin/conformance
KUBERNETES := $(TOOLS)/kubernetes@1.34.3
RELEASE := $(TOOLS)/release@2d8755e/remit
version = $(lastword $(subst @, ,$(@D)))

GENERATED := gen internal/gen internal/front/server/openapi.json
generate = PATH="$(dir $(PROTOC_GEN_GO)):$(dir $(PROTOC_GEN_GO_GRPC)):$$PATH" $(BUF) generate

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/remit
	go build -o bin/remit ./cmd/remit

# These take as long as half of the other tests together.
SLOW_SUITES := ./e2e/bench ./e2e/console ./e2e/disk ./e2e/faults

.PHONY: test
test: ## Run the tests, the SDKs' too, without the slow suites; one that needs PostgreSQL, Node, Python or z3 skips without it
	go test $$(go list ./... | grep -vxF "$$(go list $(SLOW_SUITES))")

.PHONY: test-slow
test-slow: ## Run the slow suites: the console in a browser, kills and disk faults, and a short pass of the benchmark
	go test $(SLOW_SUITES)

.PHONY: run
run: build ## Serve the billing example, with its data in .remit/, and print a link to its console
	sh policies/billing/seed/demo.sh bin/remit & exec bin/remit serve --policies policies/billing --seed policies/billing/seed.yaml

.PHONY: bench
bench: ## Measure the built binary beside its peers, for 45 minutes; ARGS='-rows empty' measures less
	-$(MAKE) --keep-going $(CERBOS) $(OPA) $(RELEASE)
	PATH="$(dir $(CERBOS)):$(dir $(OPA)):$$PATH" go test ./e2e/bench -run '^$$' -bench . -benchtime 1x -timeout 90m \
		-release "$$(command -v $(RELEASE))" $(ARGS)

.PHONY: dist
dist: ## Build the Python wheel, the TypeScript tarball and the archives in dist/, with checksums
	$(MAKE) -C sdk/python dist
	$(MAKE) -C sdk/typescript dist
	$(MAKE) archives

.PHONY: archives
archives: ## Build only the archives for Linux, macOS and Windows, with checksums
	GOFLAGS='-trimpath' go run ./internal/dist archives dist {linux,darwin,windows}/{amd64,arm64}

.PHONY: image
image: ## Build dist/remit-image.tar, a container image for amd64 and arm64, with no container engine
	GOFLAGS='-trimpath' go run ./internal/dist image dist/remit-image.tar amd64 arm64

.PHONY: deploy-check
deploy-check: $(KUBERNETES)/bin/helm ## Check deploy/ with the real programs, and try an installed binary; docs/operator/deploy.md says what it needs
	@type bwrap systemd-analyze prometheus promtool >/dev/null || { echo 'install bubblewrap, systemd and prometheus' >&2; exit 1; }
	go mod download
	CI=true go test ./e2e/deploy -exec 'bwrap --unshare-net --die-with-parent --dev-bind / /' -v -count 1 -timeout 30m -tools $(<D) $(ARGS)
	CI=true go test ./e2e/setup -run Installed -v -count 1 -timeout 30m -installed

.PHONY: upgrade
upgrade: $(RELEASE) ## Upgrade a file and three replicas from the last release's binary, under load; it needs PostgreSQL
	CI=true go test ./e2e/upgrade -v -count 1 -timeout 30m -release $(RELEASE) $(ARGS)

.PHONY: soak
soak: ## Hold the promises under disk faults, 100 kills on each back end and a million requests, for about 20 minutes; ARGS='-kills 10 -operations 50000' does less
	CI=true go test ./e2e/disk -v -count 1 -timeout 30m -soak -seed 0
	CI=true go test ./e2e/faults -run TestSoak -v -count 1 -timeout 90m -soak -seed 0 $(ARGS)

.PHONY: mutants
mutants: ## Take each protection out of the engine, and require that a test notices; it needs PostgreSQL
	CI=true go test ./pdp -run TestEachRaceIsLost -count 1 -mutants
	CI=true go test ./e2e/faults -run TestHarnessNoticesEachMutant -count 1 -soak

.PHONY: conformance
conformance: $(CONFORMANCE) ## Run MCP's conformance suite against its reference server, directly and through the gateway
	PATH="$(dir $(CONFORMANCE)):$$PATH" go test ./e2e/conformance -v -count 1 -suite $(CONFORMANCE) $(ARGS)

.PHONY: shell
shell: ## Hold the reading of shell lines to Bash on 20,000 generated lines, and fuzz it for a minute
	CI=true go test ./e2e/shell -run Bash -v -count 1 -timeout 30m -lines 20000 -seed 2
	go test ./internal/rule/shell -run '^$$' -fuzz Read -fuzztime 1m

.PHONY: proofs
proofs: ## Hold the prover to the engine on 1,800 random pairs of bundles and on every mutant of the shipped ones; it needs z3
	CI=true go test ./internal/author/prove -run 'Random|Mutant' -count 1 -timeout 120m -pairs 300 -every 1 $(ARGS)

.PHONY: agents
agents: ## Run the real Claude Code, Codex and Gemini CLI against the hooks, in a sandbox; it needs Linux, Node and bubblewrap
	CI=true go test ./e2e/agents -v -count 1 -timeout 30m -agents $(ARGS)

.PHONY: differential
differential: $(TOOLS)/venvs/mcp1/installed $(TOOLS)/venvs/mcp2/installed ## Make the same calls to six real MCP servers, directly and through the gateway; needs Node and Python
	CI=true go test ./e2e/differential -v -count 1 -venvs $(TOOLS)/venvs $(ARGS)

.PHONY: lint
lint: $(GOLANGCI_LINT) $(BUF) ## Lint the Go code, the protos and the SDKs, and refuse a breaking change to the API or the stored records
	go vet ./...
	$(GOLANGCI_LINT) run --allow-serial-runners ./...
	$(BUF) lint
	$(BUF) breaking proto --against proto/baseline.binpb
	$(BUF) breaking internal/proto --against internal/proto/baseline.binpb
	$(MAKE) -C sdk/python lint
	$(MAKE) -C sdk/typescript lint

.PHONY: typecheck
typecheck: ## Check the SDKs with strict mypy and tsc
	$(MAKE) -C sdk/python typecheck
	$(MAKE) -C sdk/typescript typecheck

.PHONY: tools
tools: $(GOLANGCI_LINT) $(BUF) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC) ## Install the linters and generators ahead of their first use

.PHONY: generate
generate: $(BUF) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC) ## Regenerate the Go code and the OpenAPI document from the protos, and the manual's lists from the code
	$(generate)
	GENERATE=1 go test ./e2e/manual ./internal/cli ./internal/front/telemetry -run GeneratedPage -count 1

.PHONY: check-generated
check-generated: $(BUF) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC) ## Fail if the generated code or go.mod is out of date
	fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; $(generate) --output "$$fresh"; \
	for path in $(GENERATED); do diff -ru "$$path" "$$fresh/$$path"; done
	go mod tidy -diff

.PHONY: baseline
baseline: $(BUF) ## Promise the protos, the Go API and the flags as they are now, for good
	$(BUF) build proto --exclude-source-info --output proto/baseline.binpb
	$(BUF) build internal/proto --exclude-source-info --output internal/proto/baseline.binpb
	PROMISE=1 go test ./internal/testkit/promise ./internal/cli -run Promised -count 1

$(BUF):
	npm install --prefix $(@D:/node_modules/.bin=) --no-audit --no-fund @bufbuild/$(notdir $(@D:/node_modules/.bin=))

# The suite needs Node 22, which npm has too.
$(CONFORMANCE):
	npm install --prefix $(@D:/node_modules/.bin=) --no-audit --no-fund node@22.24.0 @modelcontextprotocol/$(notdir $(@D:/node_modules/.bin=))

$(TOOLS)/venvs/%/installed: e2e/differential/%.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --no-deps --requirement $<
	touch $@

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(version)

$(PROTOC_GEN_GO):
	GOBIN=$(@D) go install google.golang.org/protobuf/cmd/protoc-gen-go@$(version)

$(PROTOC_GEN_GO_GRPC):
	GOBIN=$(@D) go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@$(version)

$(RELEASE):
	mkdir -p $(@D)
	source=$$(mktemp -d); trap 'rm -r "$$source"' EXIT; \
	git archive $(version) | tar -x -C "$$source"; go build -C "$$source" -o $@ ./cmd/remit

$(KUBERNETES)/bin/helm:
	micromamba create --yes --prefix $(KUBERNETES) --channel conda-forge kubernetes-server=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16

$(OPA):
	GOBIN=$(@D) go install github.com/open-policy-agent/opa@$(version)

$(CERBOS): platform = cerbos-$(shell node -p 'process.platform + "-" + process.arch')
$(CERBOS):
	npm install --prefix $(@D) --no-audit --no-fund @cerbos/$(platform)@$(version)
	install $(@D)/node_modules/@cerbos/$(platform)/$(platform) $@
