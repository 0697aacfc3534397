#!/usr/bin/env bash
# Has cqlsh, the Python driver and gocql each create a table on `faultline node`, write, page through
# a read and run a conditional update. Needs python3-venv and Go; it fetches the drivers.
set -euo pipefail

script_directory=$(cd "$(dirname "$0")" && pwd)
build=$script_directory/../../build
tools=$build/drivers
address=127.0.0.77

if [ ! -x "$tools/gocql_driver" ]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet cqlsh cassandra-driver
  cp "$script_directory/gocql_driver.go" "$tools"
  printf 'module drivers\ngo 1.19\nrequire github.com/gocql/gocql v1.7.0\n' >"$tools/go.mod"
  (cd "$tools" && go build -mod=mod gocql_driver.go)
fi

"$build/faultline" node --address $address >"$tools/node.log" 2>&1 &
node=$!
trap 'kill $node' EXIT
until (: <>/dev/tcp/$address/9042) 2>/dev/null; do
  kill -0 $node
  sleep 0.1
done

"$tools/bin/python" "$script_directory/python_driver.py" $address
echo "Python driver: ok"
"$tools/gocql_driver" $address
echo "gocql: ok"

output=$("$tools/bin/cqlsh" $address <<'CQL'
CREATE KEYSPACE shell WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE shell;
CREATE TABLE t (k int PRIMARY KEY, v text);
INSERT INTO t (k, v) VALUES (1, 'old');
INSERT INTO t (k, v) VALUES (2, 'old');
INSERT INTO t (k, v) VALUES (3, 'old');
UPDATE t SET v = 'new' WHERE k = 1 IF v = 'old';
PAGING 2;
SELECT * FROM t;
DESCRIBE TABLE t;
CQL
)
for expected in 'True' '1 | new' '(3 rows)' 'CREATE TABLE shell.t'; do
  grep -qF "$expected" <<<"$output" || { echo "cqlsh did not print '$expected': $output"; exit 1; }
done
echo "cqlsh: ok"
