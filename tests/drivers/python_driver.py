"""Uses a node through the Python driver. Argument: its address."""

import sys

from cassandra.cluster import Cluster
from cassandra.query import BatchStatement, SimpleStatement

cluster = Cluster([sys.argv[1]])
session = cluster.connect()
session.execute(
    "CREATE KEYSPACE python WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)
session.set_keyspace("python")
session.execute("CREATE TYPE point (x int, y int)")
session.execute("CREATE TABLE t (k int, c int, v text, p frozen<point>, PRIMARY KEY (k, c))")
assert list(cluster.metadata.keyspaces["python"].tables["t"].columns) == ["k", "c", "p", "v"]

insert = session.prepare("INSERT INTO t (k, c, v, p) VALUES (?, ?, ?, ?)")
assert insert.routing_key_indexes == [0]
batch = BatchStatement()
for c in range(25):
    batch.add(insert, (1, c, "old", (c, -c)))
session.execute(batch)

pages = session.execute(SimpleStatement("SELECT c, p FROM t WHERE k = 1", fetch_size=10))
assert len(pages.current_rows) == 10
assert [(row.c, row.p.y) for row in pages] == [(c, -c) for c in range(25)]

update = session.prepare("UPDATE t SET v = :new WHERE k = 1 AND c = 0 IF v = :old")
assert session.execute(update, {"new": "new", "old": "old"}).was_applied
assert tuple(session.execute(update, {"new": "newer", "old": "old"}).one()) == (False, "new")
cluster.shutdown()
