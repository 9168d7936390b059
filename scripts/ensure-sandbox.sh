#!/usr/bin/env bash
# Makes sure that a sandbox back end works. It is quiet if one does; otherwise it installs
# bubblewrap with the system's package manager, or says what to do.
set -euo pipefail

say() { printf '%s\n' "$@" >&2; }

# agentrt never runs bubblewrap as root, so neither does this test.
bwrap_works() {
  local as=()
  [ "$(id -u)" != 0 ] || as=(chroot --userspec=65534:65534 /)
  PATH=$PATH:/usr/sbin:/sbin ${as[@]+"${as[@]}"} "$(command -v bwrap || echo bwrap)" \
    --unshare-all --unshare-user --ro-bind / / --proc /proc --dev /dev true
}

bwrap_works >/dev/null 2>&1 && exit

if docker info >/dev/null 2>&1; then
  # Tests pull nothing themselves. The name is docker.DefaultImage.
  image=${AGENTRT_IMAGE:-debian:bookworm-slim}
  docker image inspect "$image" >/dev/null 2>&1 && exit
  docker pull "$image" >&2 && exit
  say "Docker runs, but cannot fetch the image $image. AGENTRT_IMAGE can name one that you have."
  [ "$(uname -s)" = Linux ] || exit 1
fi

if [ "$(uname -s)" != Linux ]; then
  say "agentrt needs a sandbox, and no Docker engine answers." \
    "Start Docker Desktop (open -a Docker), or Colima (brew install colima docker && colima start), and try again."
  exit 1
fi

if ! command -v bwrap >/dev/null; then
  say "agentrt needs a sandbox, and neither Docker nor bubblewrap works here. Installing bubblewrap."
  if command -v apt-get >/dev/null; then
    # One unreachable source must not stop the install.
    install='apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends bubblewrap'
  elif command -v dnf >/dev/null; then
    install='dnf install -y bubblewrap'
  elif command -v yum >/dev/null; then
    install='yum install -y bubblewrap'
  elif command -v zypper >/dev/null; then
    install='zypper --non-interactive install bubblewrap'
  elif command -v pacman >/dev/null; then
    install='pacman -S --needed --noconfirm bubblewrap'
  elif command -v apk >/dev/null; then
    install='apk add bubblewrap bash coreutils'
  else
    say "No package manager that this script knows was found. Install bubblewrap, or start Docker, and try again."
    exit 1
  fi
  as_root=(sh -c)
  [ "$(id -u)" = 0 ] || as_root=(sudo sh -c)
  if ! "${as_root[@]}" "$install" >&2; then
    say "Could not install bubblewrap. Run this as root, or start Docker, and try again:" "  $install"
    exit 1
  fi
fi

bwrap_works && exit
say "bubblewrap is installed but cannot make a sandbox: it needs unprivileged user namespaces." \
  "On Ubuntu 24.04 or later: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0" \
  "Most containers forbid them. There, or if you prefer, start Docker instead."
exit 1
