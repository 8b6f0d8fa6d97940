TOOLS := $(CURDIR)/.tools
BIN := $(TOOLS)/bin
# Without gRPC's trace page the linker can drop unused methods: a third of the size.
TAGS := grpcnotrace

# The Go modules that hold code. Those with programs come first.
PROGRAM_MODULES := . clients/gardener clients/terraform
MODULES := $(PROGRAM_MODULES) test/bench
# Tests with this tag need Linux or outside programs.
TEST_TAGS := integration

.PHONY: build test test-boot bench sizing dist lint generate verify

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
OUT ?= bin

## build: every program, static, in bin/
build:
	for module in $(PROGRAM_MODULES); do \
		CGO_ENABLED=0 go -C $$module build -tags $(TAGS) -trimpath -o '$(abspath $(OUT))/' \
			-ldflags '-s -w -X github.com/bootstore/bootstore/internal/program.version=$(VERSION)' ./cmd/... || exit; \
	done

## dist: archives for Linux and macOS on amd64 and arm64, with checksums, in dist/
dist:
	scripts/dist '$(VERSION)'

## test: every test of every module, against real programs that it fetches into .tools/
test:
	scripts/fetch-test-tools
	scripts/build-guests bookworm
	for module in $(MODULES); do \
		go -C $$module test -tags $(TEST_TAGS) -race -count=1 -timeout 20m \
			$$(go -C $$module list -tags $(TEST_TAGS) ./... | grep -v '/test/shoots$$') || exit; \
	done
	@# This test program holds Gardener's components, which the race detector makes several times slower.
	RACE_PROGRAMS=1 go -C clients/gardener test -tags $(TEST_TAGS) -count=1 -timeout 20m ./test/shoots

## test-boot: every case of test/guest on every guest, where `make test` boots only a short set
test-boot:
	scripts/build-guests bookworm trixie
	go test -tags $(TEST_TAGS) -count=1 -timeout 2h -parallel 4 -v ./test/guest -all

## bench: bootstore beside its peers; BENCH picks benchmarks by name, also the long ones that are otherwise left out
BENCHMARKS := $(if $(BENCH),-bench '$(BENCH)',-bench . -skip 'Sizing|LargeCluster|FullSeed')
bench:
	scripts/fetch-test-tools bench
	go -C test/bench test -tags $(TEST_TAGS) -run '^$$' $(BENCHMARKS) -benchtime 1x -timeout 1h

## sizing: CPU and memory of the server and the reconciler under a typical load
sizing:
	scripts/fetch-test-tools
	go -C test/bench test -tags $(TEST_TAGS) -run '^$$' -bench Sizing -benchtime 1x

## lint: go vet and golangci-lint in every module, go vet for macOS, and buf
lint: $(BIN)/golangci-lint $(BIN)/buf $(TOOLS)/googleapis
	for module in $(MODULES); do (cd $$module && go vet -tags $(TEST_TAGS) ./... && $(BIN)/golangci-lint run) || exit; done
	GOOS=darwin go vet ./...
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code proto

## generate: gen/ from proto/, and the reference pages
generate: $(BIN)/buf $(TOOLS)/googleapis
	$(BIN)/buf generate
	go test -tags $(TEST_TAGS) ./test/manual -count=1 -run Reference -update

## verify: fails unless gen/ and each go.mod are current, and the root module is free of Kubernetes and Terraform
verify: $(BIN)/buf $(TOOLS)/googleapis
	@if grep -E 'k8s\.io/|gardener|terraform' go.mod; then \
		echo 'The root go.mod must name no Kubernetes, Gardener or Terraform module: see CONTRIBUTING.md.' >&2; exit 1; \
	fi
	rm -rf $(TOOLS)/verify
	$(BIN)/buf generate --output $(TOOLS)/verify
	diff -r --exclude=openapi.go gen $(TOOLS)/verify/gen
	for module in $(MODULES); do go -C $$module mod tidy -diff || exit; done

$(BIN)/buf: tools/generate/go.mod
	GOBIN=$(BIN) go -C tools/generate install tool
	touch $@

$(BIN)/golangci-lint: tools/lint/go.mod
	GOBIN=$(BIN) go -C tools/lint install tool
	touch $@

# The google/api imports ship in this Go module, so buf needs no registry.
GOOGLEAPIS := github.com/grpc-ecosystem/grpc-gateway@v1.16.0
$(TOOLS)/googleapis:
	go -C tools/generate mod download $(GOOGLEAPIS)
	mkdir -p $@/google/api
	install -m 644 "$$(go env GOMODCACHE)/$(GOOGLEAPIS)"/third_party/googleapis/google/api/*.proto $@/google/api
