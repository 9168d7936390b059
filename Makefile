export CGO_ENABLED ?= 0
# ranking needs envs installed, so it runs only by name. sequence needs a real model, and is run by hand.
BENCH ?= audit $(filter-out ranking sequence doc.go,$(notdir $(wildcard bench/*)))
# Go itself stamps no commit in a linked worktree. Outside a checkout this is empty, and Go's own version is shown.
VERSION ?= $(shell git describe --tags --long --always --dirty 2>/dev/null)
# `make lint` runs vet. Many tests wait on other processes, so more run at once than there are cores.
TESTFLAGS ?= -vet=off -p 3 -parallel 6 -timeout 45m
# The slowest package is named first, so that the others run beside it. The sandbox's tests mostly wait, so they
# would leave the cores idle if they came last.
TESTED ?= ./e2e ./sandbox/... ./...
# The packages that share state between goroutines, less those that would compile a large SDK a second time.
CONCURRENT ?= ./agent ./agent/retry ./harness ./harness/internal/... ./internal/jsonl ./memory ./memory/baselines \
	./memory/daedalus ./memory/gateway ./memory/logs ./memory/search ./memory/wikitrace ./envs/envtest ./sandbox ./sandbox/bwrap ./cmd/internal/viewer

.PHONY: build demo test test-full race soak lint bench prices try-install try-clients sandbox

build: ## bin/agentrt
	go build -ldflags '-s -w -X github.com/agentrt-go/agentrt/cmd/cli.version=$(VERSION)' -o bin/agentrt ./cmd/agentrt

demo: sandbox build ## the whole product, with no key
	bin/agentrt demo

test: sandbox ## needs no key, network or Docker
	go test $(TESTFLAGS) $(TESTED)

test-full: ## also real Docker and real benchmark packages; .ci/run sets a machine up for it
	AGENTRT_TEST_FULL=1 $(MAKE) test

race: sandbox ## the race detector; needs a C compiler
	CGO_ENABLED=1 go test -race $(TESTFLAGS) $(CONCURRENT)
	CGO_ENABLED=1 go test -race $(TESTFLAGS) -run 'Workers|Stalled|NextConversation' ./memory/store

soak: ## the full suite, with the long form of each seeded test
	AGENTRT_SOAK=1 $(MAKE) test-full

lint:
	golangci-lint run --timeout 20m
	scripts/lint-python.sh
	scripts/check-pins.sh
	scripts/check-anthropic.sh
	actionlint

# The audit is internal to the command, so its benchmark has to live beside it.
bench: ## each benchmark beside its peer; BENCH=shell runs one
	@for name in $(BENCH); do echo "== $$name"; go run ./$$(test $$name = audit && echo cmd/internal/audit/bench || echo bench/$$name) || exit; echo; done

prices: ## regenerates the price table from the newest LiteLLM and genai-prices
	scripts/update-prices.py

try-install: sandbox ## a release archive, go install and an embedding module, outside the checkout
	scripts/try-install.sh

try-clients: ## SDKs and coding agents, unchanged, through the gateway; CLIENT=codex runs one
	scripts/try-clients.sh

sandbox:
	@scripts/ensure-sandbox.sh
