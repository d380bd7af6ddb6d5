# Needs Go and a C compiler. .ci/run installs what the other targets need.

SHAPES := 2x2 4x2 odd smt
STRESS := ./pool/internal/stress
LIBRARY := ./affinity/... ./asm/... ./csrc/... ./numa/... ./pool/...
# What has assembly or C, and the stress tests of the pool above it.
CORE := ./asm/... ./csrc/... ./pool/internal/...
# make lint runs go vet, which would add a quarter to each build of the tests.
TEST := go test -vet=off
MODULES := $(patsubst %/go.mod,%,$(shell find bench -name go.mod))

.PHONY: build test test-race test-variants test-platforms test-next test-numa lint model mutants soak bench compare perf

build:
	go build ./...
	go build -o bin/ ./bench/fjbench ./examples/...

test:
	$(TEST) ./...

test-race:
	$(TEST) -race -short $(LIBRARY) ./examples/server
	$(TEST) -race -short -tags chaos $(STRESS)

# This needs qemu-user and gcc-aarch64-linux-gnu. It gets one CPU: on x86, QEMU lets
# an atomic load overtake an atomic store, as no arm64 would.
CPU = $(shell taskset -cp $$$$ | grep -o '[0-9]*$$')
TEST_ARM64 = GOARCH=arm64 CGO_ENABLED=1 CC=aarch64-linux-gnu-gcc $(TEST) -short \
	-exec 'taskset -c $(CPU) qemu-aarch64 -L /usr/aarch64-linux-gnu'

# Other builds of the same code, each on the packages that it affects most.
test-variants:
	$(TEST) -short -tags chaos $(STRESS) ./pool/par/internal/loop
	cd bench/promcheck && $(TEST) ./...
	CGO_ENABLED=0 $(TEST) -short -gcflags=./...=-d=checkptr ./csrc/... ./numa/... ./pool/par/...
	$(TEST) -short -tags purego $(CORE) ./pool
	$(TEST_ARM64) $(CORE)
	csrc/sanitize.sh -short
	GOOS=windows GOARCH=386 go vet $(LIBRARY)

# What takes too long for CI.
test-platforms:
	$(TEST_ARM64) ./pool
	GOARCH=386 go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	GOOS=windows go vet ./...

# The next Go release, which the go command downloads. A failure in
# pool/internal/goruntime names the assumption that no longer holds.
NEXT_GO ?= go1.28rc1
test-next:
	GOTOOLCHAIN=$(NEXT_GO) go test ./...
	GOTOOLCHAIN=$(NEXT_GO) go test -short -tags chaos $(STRESS)

# Boots a multi-node kernel under QEMU, once a shape.
test-numa:
	go test -c -tags guest -o bin/guest/ ./numa ./pool ./pool/par
	for shape in $(SHAPES); do \
		.ci/numa-guest --shape $$shape --also bin/guest/pool.test --also bin/guest/par.test \
			bin/guest/numa.test -test.run Guest -test.v || exit; \
	done

lint:
	go vet ./...
	golangci-lint run --build-tags guest ./...
	golangci-lint run --build-tags chaos --tests=false ./pool ./pool/internal/chaos
	for m in $(MODULES); do (cd $$m && go vet ./... && golangci-lint run ./...) || exit; done

# Needs spin.
model:
	pool/model/run

# Breaks each protocol step in turn, and checks that the stress tests notice.
mutants:
	go test $(STRESS) -v -run Mutants -mutants 1m -timeout 30m

SOAK ?= 20m
soak:
	go test ./pool -run 'UnjoinedSubmission|BesideAFreeWorker' -all-rounds -timeout 0
	go test $(STRESS) -v -run Programs -soak $(SOAK) -timeout 0

bench:
	go run ./bench/fjbench

# Builds Rayon, oneTBB and the JDK's programs, installing what they need.
compare:
	go run ./bench/compare

perf:
	bench/perf
