#!/usr/bin/env bash
# Checks the requests and the stream in the tests of agent/anthropic against Anthropic's own SDK.
set -euo pipefail
cd "$(dirname "$0")/.."
"$(scripts/venv.sh anthropic anthropic==2.25.0)/bin/python" scripts/check-anthropic.py
