#!/usr/bin/env bash
# Tries the three ways to get agentrt, outside the checkout: a release archive, go install, and a
# module that embeds the library. The last two take the committed HEAD. It needs goreleaser and curl.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! command -v goreleaser >/dev/null; then
  echo "This needs GoReleaser 2, which is not on the PATH. Install it with one of these, and try again:" >&2
  printf '  %s\n' 'go install github.com/goreleaser/goreleaser/v2@latest' 'brew install goreleaser' 'conda install -c conda-forge goreleaser' >&2
  exit 1
fi
repo=$PWD module=github.com/agentrt-go/agentrt commit=$(git rev-parse HEAD)
scratch=$(mktemp -d)
export CGO_ENABLED=0 TMPDIR=$scratch
chmod 755 "$scratch"

go build -o "$scratch/testmodel" ./internal/test/testmodel
exec 3< <(exec "$scratch/testmodel")
model=$!
trap 'kill "$model"; rm -rf "$scratch"' EXIT
read -r url <&3

# try_gateway teaches a gateway with one conversation, and stops it.
try_gateway() (
  exec 4< <(exec "$1" gateway --store team.db --upstream "$url" --listen 127.0.0.1:0 --model scripted --base-url "$url")
  gateway=$!
  trap 'kill "$gateway"' EXIT
  read -r base <&4
  post() { curl --silent --show-error --fail --noproxy '*' --output /dev/null --header 'X-Agentrt-Conversation: first' --data "$2" "$1"; }
  post "$base/chat/completions" '{"model": "scripted", "messages": [{"role": "user", "content": "List the files."}]}'
  post "${base%/v1}/agentrt/v1/outcomes" '{"conversation": "first", "success": false}'
  for _ in $(seq 100); do
    "$1" analyze team.db | grep 'Lessons: 1 in use' && exit
    sleep 0.2
  done
  echo "the gateway learnt nothing" >&2
  exit 1
)

try() (
  cd "$(mktemp -d)"
  "$1" --version
  "$1" demo | grep 'agentrt view'
  "$1" run --limit 2 --train-limit 2 --model scripted --base-url "$url" | grep '^Memory of wikitrace: 2 lessons'
  try_gateway "$1"
)

echo "== a release archive"
# Every platform takes minutes to compile, so only this one is built unless PLATFORMS=all.
config=.goreleaser.yaml
if [ "${PLATFORMS:-}" != all ]; then
  config=$scratch/goreleaser.yaml
  sed "s/goos: .*/goos: [$(go env GOOS)]/; s/goarch: .*/goarch: [$(go env GOARCH)]/" .goreleaser.yaml >"$config"
fi
goreleaser release --snapshot --clean --config "$config"
mkdir "$scratch/archive"
tar -xzf "dist/agentrt_$(go env GOOS)_$(go env GOARCH).tar.gz" -C "$scratch/archive"
try "$scratch/archive/agentrt"

# From here on, the module's address leads to a copy of this repository, and git can reach nothing else.
git init -q --bare --initial-branch main "$scratch/agentrt.git"
git push -q "$scratch/agentrt.git" HEAD:refs/heads/main
export GOPRIVATE=$module GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0=url.file://$scratch/agentrt.git.insteadOf GIT_CONFIG_VALUE_0=https://$module
cd "$scratch"

echo "== go install"
GOBIN=$scratch/installed go install "$module/cmd/agentrt@$commit"
try "$scratch/installed/agentrt"

echo "== a module of its own"
mkdir embedder && cd embedder
cp "$repo"/examples/3-memory/*.go .
go mod init example.com/embedder
go get "$module/memory/wikitrace@$commit" "$module/agent/openai@$commit"
OPENAI_API_KEY=none go run . -base-url "$url" -model scripted | grep 'has 1 lessons'
echo "all three work"
