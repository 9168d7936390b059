# The shell benchmark measures Inspect, which needs `docker compose`.
if ! docker compose version >/dev/null 2>&1; then
  conda_install docker-compose docker-compose
  mkdir -p "${DOCKER_CONFIG:-$HOME/.docker}/cli-plugins"
  ln -sf "$AGENTRT_CI_CACHE/bin/docker-compose" "${DOCKER_CONFIG:-$HOME/.docker}/cli-plugins/docker-compose"
fi
