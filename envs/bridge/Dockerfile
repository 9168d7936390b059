# The image of every Python env. BASE needs either apt, or python3 with its venv module.
ARG BASE=debian:bookworm-slim
FROM ${BASE} AS python
USER root
ARG DEBIAN_FRONTEND=noninteractive
RUN python3 -c 'import ensurepip' 2>/dev/null || { apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends python3 python3-venv && rm -rf /var/lib/apt/lists/*; }
ARG PACKAGES=
# Slim images lack the folder in which Java's package puts its manual.
RUN [ -z "$PACKAGES" ] || { mkdir -p /usr/share/man/man1 && apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends $PACKAGES && rm -rf /var/lib/apt/lists/*; }

# The package index's address may hold a password, so it is used in this stage alone.
FROM python AS packages
COPY requirements.txt /build/
ARG PIP_FLAGS=
ARG PIP_INDEX_URL=https://pypi.org/simple
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --disable-pip-version-check --progress-bar off $PIP_FLAGS -r /build/requirements.txt

FROM python
COPY --from=packages /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
ARG SETUP=true
RUN sh -ec "$SETUP"
