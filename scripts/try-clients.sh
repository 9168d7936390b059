#!/usr/bin/env bash
# Runs real clients, unchanged, through the gateway to a scripted provider, where only loopback can be
# reached. It needs bubblewrap, Python and npm. CLIENT_HOMES=DIR keeps the logs that the clients write.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/setup.d/50-sdks.sh
AGENTRT_TEST_AGENTS=$(scripts/venv.sh clients openai-agents==0.30.0 mini-swe-agent==2.4.6)/bin/python

packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 ai@7.1.5 @ai-sdk/openai@4.0.133 @ai-sdk/anthropic@4.0.119 zod@4.6.7)
prefix=${AGENTRT_CI_CACHE:-$HOME/.cache/agentrt-ci}/node-clients
if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "${packages[*]}" ]; then
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --no-audit --no-fund --loglevel error "${packages[@]}"
  echo "${packages[*]}" >"$prefix/.packages"
fi

export AGENTRT_TEST_AGENTS CLIENT_MODULES=$prefix/node_modules
tests='TestReal(SDKs|Agents)ThroughTheGateway'
CGO_ENABLED=0 go test -vet=off -count 1 -v -run "$tests" ./e2e
