#!/usr/bin/env bash
# Checks that every package that an env pins has a wheel for each processor that agentrt is released for,
# because the envs' images have no compiler. A list that has passed is remembered by its digest.
set -euo pipefail
cd "$(dirname "$0")/.."
passed=${AGENTRT_CI_CACHE:-$HOME/.cache/agentrt-ci}/pins-passed
mkdir -p "$passed"
[ $# -gt 0 ] || set -- envs/*/requirements.txt
status=0
for pins in "$@"; do
  mark=$passed/$(cat scripts/check-pins.sh "$pins" | git hash-object --stdin)
  [ -e "$mark" ] && continue
  uv=$(scripts/venv.sh uv uv==0.13.15)/bin/uv
  # Debian 12 has Python 3.11 and glibc 2.36. An env that builds on a python image names it in its Go source.
  other=$(cat "$(dirname "$pins")"/*.go 2>/dev/null | sed -n 's/.*Base: *"python:\([0-9.]*\).*/\1/p' || true)
  for python in 3.11 $other; do
    for processor in aarch64 x86_64; do
      "$uv" pip compile "$pins" --quiet --no-config --system-certs --no-python-downloads --no-deps --only-binary :all: \
        --default-index "${PIP_INDEX_URL:-https://pypi.org/simple}" \
        --python-version "$python" --python-platform "$processor-manylinux_2_36" >/dev/null ||
        { echo "$pins cannot be installed on $processor with Python $python" >&2; status=1; continue 3; }
    done
  done
  touch "$mark"
done
exit $status
