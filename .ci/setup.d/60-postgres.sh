# The store is tested against a real PostgreSQL server, in a cluster of its own that only loopback reaches.
apt_install postgresql
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
postgres_data=/var/tmp/agentrt-ci-postgres
as_postgres() { (cd / && runuser -u postgres -- "$postgres_bin/$1" -D "$postgres_data" "${@:2}" >/dev/null); }
[ -d "$postgres_data" ] || as_postgres initdb --auth trust --encoding UTF8 --no-sync
as_postgres pg_ctl status ||
  as_postgres pg_ctl start --wait --log "$postgres_data/log" -o "-p 54329 -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=200"
export AGENTRT_TEST_POSTGRES=postgres://postgres@127.0.0.1:54329/postgres
