#!/usr/bin/env bash
# screenshot.sh RUN OUT.png [PAGE] pictures the viewer's side-by-side view of the run's clearest gain,
# or another of its pages, such as "tasks". SIZE (1280,1000), DARK=1 and CHROMIUM change how, and
# AGENTRT names a binary to use in place of building one.
set -euo pipefail
if [ $# -lt 2 ]; then
  echo "usage: $0 RUN OUT.png [PAGE]" >&2
  exit 2
fi
scratch=$(mktemp -d)
viewer=
trap '[ -z "$viewer" ] || kill "$viewer" 2>/dev/null; rm -rf "$scratch"' EXIT
if [ -z "${AGENTRT:-}" ]; then
  AGENTRT=$scratch/agentrt
  go build -C "$(dirname "$0")/.." -o "$AGENTRT" ./cmd/agentrt
fi

mkfifo "$scratch/address"
"$AGENTRT" view --port 0 "$1" >"$scratch/address" 2>"$scratch/log" &
viewer=$!
read -r address <"$scratch/address" || { cat "$scratch/log" >&2; exit 1; }
url=$address${3-example}
curl --silent --show-error --fail --location --noproxy '*' --output /dev/null "$url"

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --hide-scrollbars --force-device-scale-factor=2
  "--window-size=${SIZE:-1280,1000}" "--user-data-dir=$scratch/profile" "--screenshot=$scratch/page.png")
[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
[ -z "${DARK:-}" ] || flags+=(--blink-settings=preferredColorScheme=0)
"${CHROMIUM:-chromium}" "${flags[@]}" "$url" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2; exit 1; }
mv "$scratch/page.png" "$2"
