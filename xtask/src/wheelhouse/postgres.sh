#!/bin/sh
# Starts the build machine's PostgreSQL on the sandbox's own loopback, and queries it from the target's psycopg2.
set -eu
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
unset LD_LIBRARY_PATH
echo secret >password
initdb --no-sync --auth=scram-sha-256 --pwfile=password --username=shop data >/dev/null
pg_ctl start --wait --pgdata=data --log=server.log --options='-k /tmp -c listen_addresses=127.0.0.1'
trap 'pg_ctl stop --pgdata=data' EXIT
"$RUNNER" "$PYTHON" - <<'END'
import psycopg2
cursor = psycopg2.connect("postgresql://shop:secret@127.0.0.1/postgres").cursor()
cursor.execute("create table t (name text, n int); insert into t values (%s, 40), (%s, 2)", ["龙", "龙"])
cursor.execute("select name, sum(n), version() from t group by name")
row = cursor.fetchone()
print(row)
assert row[:2] == ("龙", 42)
END
