// Uses a node through gocql. Argument: its address.
package main

import (
	"log"
	"os"

	"github.com/gocql/gocql"
)

func assertTrue(condition bool, err error) {
	if err != nil || !condition {
		log.Panic("check failed: ", err)
	}
}

func main() {
	session, err := gocql.NewCluster(os.Args[1]).CreateSession()
	assertTrue(true, err)
	defer session.Close()
	assertTrue(true, session.Query(`CREATE KEYSPACE go WITH replication =
		{'class': 'SimpleStrategy', 'replication_factor': 1}`).Exec())
	assertTrue(true, session.Query("CREATE TABLE go.t (k int, c int, v text, PRIMARY KEY (k, c))").Exec())
	keyspace, err := session.KeyspaceMetadata("go")
	assertTrue(err == nil && len(keyspace.Tables["t"].ClusteringColumns) == 1, err)

	for c := 0; c < 25; c++ {
		assertTrue(true, session.Query("INSERT INTO go.t (k, c, v) VALUES (?, ?, ?)", 1, c, "old").Exec())
	}
	rows := session.Query("SELECT c FROM go.t WHERE k = ?", 1).PageSize(10).Iter()
	assertTrue(rows.NumRows() == 10, nil)
	count := 0
	for c := 0; rows.Scan(&c); count++ {
		assertTrue(c == count, nil)
	}
	assertTrue(count == 25, rows.Close())

	const update = "UPDATE go.t SET v = 'new' WHERE k = 1 AND c = 0 IF v = ?"
	var found string
	applied, err := session.Query(update, "old").ScanCAS(&found)
	assertTrue(applied, err)
	applied, err = session.Query(update, "old").ScanCAS(&found)
	assertTrue(!applied && found == "new", err)
}
