# shellcheck shell=bash
# Debian's PostgreSQL, on a socket and a database of the test's own.

POSTGRES=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)

# Sets $SERVER to the postmaster's id, and the variables that lead its clients there.
start_postgres() {
	local as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
	# Not under the test's folder, which only root may enter.
	DATABASE=$(mktemp -d /tmp/hotmap-postgres-XXXXXX)
	chown nobody "$DATABASE"
	"${as_nobody[@]}" "$POSTGRES/initdb" --no-sync --no-locale -A trust -U tester "$DATABASE" >/dev/null
	background "${as_nobody[@]}" "$POSTGRES/postgres" -D "$DATABASE" -k "$DATABASE" -p 5432 \
		-c listen_addresses= -c fsync=off
	SERVER=$PID
	export PGHOST=$DATABASE PGPORT=5432 PGUSER=tester PGDATABASE=postgres
	wait_until "$POSTGRES/pg_isready" -q
	"$POSTGRES/pgbench" -iq
}

# For teardown.
stop_postgres() {
	[[ -z ${SERVER:-} ]] || { kill -QUIT "$SERVER" && wait "$SERVER"; } || true
	[[ -z ${DATABASE:-} ]] || rm -rf "$DATABASE"
}
