# Starts a private Docker engine and makes a base image that needs no registry.
apt_install docker.io debootstrap bubblewrap ca-certificates

# start_engine NAME DOCKERD starts an engine with no network of its own, and points DOCKER_HOST at it.
start_engine() {
  engine=/var/lib/$1
  export DOCKER_HOST=unix://$engine/docker.sock
  docker info >/dev/null 2>&1 && return
  mkdir -p "$engine"
  rm -f "$engine/pid" "/run/$1/containerd/containerd.pid"
  setsid "$2" --host "$DOCKER_HOST" --data-root "$engine/data" --exec-root "/run/$1" \
    --pidfile "$engine/pid" --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
    >"$engine/log" 2>&1 </dev/null &
  for _ in $(seq 90); do docker info >/dev/null 2>&1 && return; sleep 1; done
  tail -n 30 "$engine/log"
  return 1
}

start_engine agentrt-ci dockerd
export AGENTRT_IMAGE=agentrt-ci-base:bookworm
if ! docker image inspect "$AGENTRT_IMAGE" >/dev/null 2>&1; then
  rootfs=$(mktemp -d)
  debootstrap --variant=minbase bookworm "$rootfs" >"$engine/debootstrap.log"
  chmod 755 "$rootfs"
  rm -f "$rootfs"/var/cache/apt/archives/*.deb
  tar -C "$rootfs" -c . | docker import --change 'CMD ["bash"]' - "$AGENTRT_IMAGE"
  rm -rf "$rootfs"
fi
