# Installs and starts what the full test suite needs, and exports the variables that point to it.
# Source it from the repository's root: each step does nothing when its work is already done.
export AGENTRT_CI_CACHE=${AGENTRT_CI_CACHE:-$HOME/.cache/agentrt-ci}
mkdir -p "$AGENTRT_CI_CACHE/bin"
export PATH=$AGENTRT_CI_CACHE/bin:$PATH
# Packages are installed uncompiled, since little of each is imported. With this set, as it is in many images,
# every start of Python would compile that part again.
unset PYTHONDONTWRITEBYTECODE
# Without this, Go compiles every package of the project again for a checkout in a new folder.
export GOFLAGS=-trimpath

apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# conda_install PACKAGE PROGRAM puts one conda-forge program on the PATH.
conda_install() {
  [ -x "$AGENTRT_CI_CACHE/bin/$2" ] && return
  micromamba create -y -q -p "$AGENTRT_CI_CACHE/conda-$2" -c conda-forge "$1"
  ln -sf "$AGENTRT_CI_CACHE/conda-$2/bin/$2" "$AGENTRT_CI_CACHE/bin/$2"
}

for step in .ci/setup.d/*.sh; do
  . "$step"
done
