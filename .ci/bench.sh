# Source this, from the repository's root, before `make bench` on Debian 12. Inspect, one of the peers,
# needs Docker Engine 24 or later and Compose 2, so it starts Debian 13's beside the system's engine.
. .ci/env.sh

newer=$AGENTRT_CI_CACHE/newer-engine
if [ ! -x "$newer/usr/libexec/docker/cli-plugins/docker-compose" ]; then
  mkdir -p "$newer/lists/partial"
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$newer/sources.list"
  apart=(-qq -o Dir::Etc::sourcelist="$newer/sources.list" -o Dir::Etc::sourceparts=/dev/null
    -o Dir::State::lists="$newer/lists" -o Dir::Cache="$newer" -o Dir::State::status=/dev/null)
  (cd "$newer" && apt-get "${apart[@]}" update && apt-get "${apart[@]}" download docker.io docker-compose &&
    dpkg -x docker.io_*.deb . && dpkg -x docker-compose_*.deb .)
fi
export DOCKER_CONFIG=$newer/config
mkdir -p "$DOCKER_CONFIG/cli-plugins"
ln -sf "$newer/usr/libexec/docker/cli-plugins/docker-compose" "$DOCKER_CONFIG/cli-plugins/"
older=$DOCKER_HOST
start_engine agentrt-bench "$newer/usr/sbin/dockerd"
docker image inspect "$AGENTRT_IMAGE" >/dev/null 2>&1 || DOCKER_HOST=$older docker save "$AGENTRT_IMAGE" | docker load
