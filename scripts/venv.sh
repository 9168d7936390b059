#!/usr/bin/env bash
# venv.sh NAME REQUIREMENT... prints the path of a cached Python environment that holds the
# requirements. PYTHON chooses the interpreter.
set -euo pipefail
name=$1
shift
dir=${AGENTRT_CI_CACHE:-$HOME/.cache/agentrt-ci}/venv-$name
if [ "$(cat "$dir/.requirements" 2>/dev/null)" != "$*" ]; then
  "${PYTHON:-python3}" -m venv --clear "$dir" >&2
  "$dir/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@" >&2
  echo "$*" >"$dir/.requirements"
fi
echo "$dir"
