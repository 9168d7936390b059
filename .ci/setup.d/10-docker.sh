# Starts a private Docker engine and makes a base image that needs no registry.
apt_install docker.io debootstrap bubblewrap ca-certificates

engine=${AGENTRT_CI_ENGINE:-/var/lib/agentrt-ci}
export DOCKER_HOST=unix://$engine/docker.sock
export AGENTRT_IMAGE=agentrt-ci-base:bookworm
if ! docker info >/dev/null 2>&1; then
  mkdir -p "$engine"
  rm -f "$engine/pid"
  setsid dockerd --host "$DOCKER_HOST" --data-root "$engine/data" --exec-root /run/agentrt-ci \
    --pidfile "$engine/pid" --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
    >"$engine/log" 2>&1 </dev/null &
  for _ in $(seq 90); do docker info >/dev/null 2>&1 && break; sleep 1; done
  docker info >/dev/null || { tail -n 30 "$engine/log"; exit 1; }
fi
if ! docker image inspect "$AGENTRT_IMAGE" >/dev/null 2>&1; then
  rootfs=$(mktemp -d)
  debootstrap --variant=minbase bookworm "$rootfs" >"$engine/debootstrap.log"
  chmod 755 "$rootfs"
  rm -f "$rootfs"/var/cache/apt/archives/*.deb
  tar -C "$rootfs" -c . | docker import --change 'CMD ["bash"]' - "$AGENTRT_IMAGE"
  rm -rf "$rootfs"
fi
