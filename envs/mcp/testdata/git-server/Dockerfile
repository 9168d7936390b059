ARG BASE=debian:bookworm-slim
FROM $BASE
RUN apt-get update && apt-get install -y --no-install-recommends git python3-pip
RUN pip install --break-system-packages mcp-server-git
RUN git config --system user.name Agent && git config --system user.email agent@example.com
