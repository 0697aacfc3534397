// The register workload's statements through gocql, which records nothing. It prints how many
// succeeded. Arguments: a node's address, the number of clients, and the seconds to run.
package main

import (
	"fmt"
	"log"
	"math/rand"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
)

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func runOperation(session *gocql.Session) error {
	key := strconv.Itoa(rand.Intn(1000))
	if rand.Intn(2) == 0 {
		return session.Query("UPDATE peer.registers SET v = ? WHERE k = ?", rand.Int63(), key).Exec()
	}
	var value, timestamp int64
	rows := session.Query("SELECT v, WRITETIME(v) FROM peer.registers WHERE k = ?", key).Iter()
	rows.Scan(&value, &timestamp)
	return rows.Close()
}

func main() {
	clients, err := strconv.Atoi(os.Args[2])
	exitOnError(err)
	seconds, err := strconv.Atoi(os.Args[3])
	exitOnError(err)
	session, err := gocql.NewCluster(os.Args[1]).CreateSession()
	exitOnError(err)
	defer session.Close()
	exitOnError(session.Query(`CREATE KEYSPACE IF NOT EXISTS peer WITH replication =
		{'class': 'SimpleStrategy', 'replication_factor': 1}`).Exec())
	exitOnError(session.Query("CREATE TABLE IF NOT EXISTS peer.registers (k text PRIMARY KEY, v bigint)").Exec())

	end := time.Now().Add(time.Duration(seconds) * time.Second)
	var count atomic.Int64
	var workers sync.WaitGroup
	for ; clients > 0; clients-- {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for time.Now().Before(end) {
				exitOnError(runOperation(session))
				count.Add(1)
			}
		}()
	}
	workers.Wait()
	fmt.Println(count.Load())
}
