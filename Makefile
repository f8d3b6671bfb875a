GOLANGCI_LINT ?= golangci-lint
REALWORLD := controllers_under_test/realworld
MUTATION := test/mutation
CONTROLLER_MANAGER := bin/controlplane/kube-controller-manager

.PHONY: test demo corpus mutation fidelity realworld realworld-large newest adoption race slowpaths bench lint controlplane generate

# The tests that need a real control plane run if `make controlplane` has provided one.
test:
	go test -timeout 30m ./...
	go test -C $(MUTATION) ./...
	@[ -x $(CONTROLLER_MANAGER) ] || [ -n "$$KUBEBUILDER_ASSETS" ] || \
		echo "Skipped: the tests against a real kube-apiserver (fidelity, kubectl, envtest backend). Run 'make controlplane' to include them."

demo:
	@go test ./controllers_under_test -count=1 -run '^TestDemo$$' -demo -v

SEEDS ?= 20
corpus:
	go test ./controllers_under_test -count=1 -timeout 2h -run '^TestScoreboard$$' -seeds $(SEEDS) -v

# The mutation benchmark. docs/mutation.md lists the flags for ARGS.
mutation:
	@go run -C $(MUTATION) . $(ARGS)

fidelity: controlplane
	LEVELCHECK_REQUIRE_CONTROLPLANE=1 go test ./test/fidelity -count=1 -timeout 3h

RUNS ?= 300
realworld:
	LEVELCHECK_RUNS=$(RUNS) hack/realworld.sh $(REALWORLD) $(ARGS)

# The third-party operators that take too long to compile and run for CI.
realworld-large:
	LEVELCHECK_RUNS=$(RUNS) hack/realworld.sh $(REALWORLD)-large $(ARGS)

# The third-party operators need the newest controller-runtime, so their module builds levelcheck with it.
newest:
	go test -C $(REALWORLD) -timeout 30m $$(go list ./harness/... ./faults ./properties ./models/... | grep -v corpustest)

# Installs from outside the checkout, and a kubebuilder scaffold.
adoption:
	LEVELCHECK_TEST_SLOW=1 go test -count=1 -timeout 30m ./test/adoption

# The harness under the race detector, and under Delve if that is installed.
race:
	LEVELCHECK_TEST_SLOW=1 go test -count=1 -timeout 30m ./harness -run '^Test(RaceDetector|Debugger)$$'

# The corpus without the fast paths for managedFields, schemas and Go types.
slowpaths:
	LEVELCHECK_TEST_NO_FAST_PATHS=1 go test -count=1 -timeout 30m ./controllers_under_test -run '^Test(Scoreboard|Correct)$$' -schedules 10 -fixed=false

BENCH ?= PlainEnvtest|Check|FirstFinding|RealOperators
bench: controlplane
	@go test -c -o bin/bench.test ./test/bench
	@cd test/bench && ../../bin/bench.test -test.run '^$$' -test.bench '$(BENCH)' -test.benchtime 10s

# With a shared cache, one checkout would get another's findings and ignore its own nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	$(GOLANGCI_LINT) run ./...
	cd $(REALWORLD) && $(GOLANGCI_LINT) run ./...
	cd $(REALWORLD)-large && $(GOLANGCI_LINT) run ./...
	cd hack/etcd && $(GOLANGCI_LINT) run ./...
	cd $(MUTATION) && $(GOLANGCI_LINT) run ./...
	go vet ./...
	go vet -C $(REALWORLD) ./...
	go vet -C $(REALWORLD)-large ./...
	go vet -C $(MUTATION) ./...

controlplane:
	@hack/controlplane.sh >/dev/null

generate:
	go generate ./...
