ARG BASE=debian:bookworm-slim
FROM $BASE
COPY list.txt /srv/
RUN chown nobody /srv
