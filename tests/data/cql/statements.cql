-- Statements that the bundled server must answer as Cassandra does, one a line. Each paragraph runs
-- in a keyspace of its own. Many are wrong on purpose.
CREATE TABLE t (k int PRIMARY KEY, v text, "Mixed" int, key int, count int)
INSERT INTO t (k, v, "Mixed", key, count) VALUES (1, $$it's$$, 2, 3, 4) USING TIMESTAMP 5;
select K, "Mixed", key, count /* a comment */ from T where k = 1
SELECT mixed FROM t
SELECT * FROM t WHERE
SELECT * FROM t WHERE k = 1 OR k = 2
SELECT * FROM t WHERE (k = 1)
SELECT * FROM t WHERE k = (1)
SELECT * FROM t WHERE k = 3 - 2
SELECT * FROM t WHERE k = 3 -2
SELECT * FROM t WHERE k = (int) 1
SELECT * FROM t WHERE k = 'one'
SELECT * FROM t WHERE k = 1 AND k = 1
SELECT * FROM t WHERE k = v
SELECT * FROM t WHERE v = 'unclosed
SELECT * FROM t WHERE k = ?
SELECT * FROM t WHERE v IS NOT NULL
SELECT * FROM t WHERE v LIKE 'a%'
SELECT * FROM t LIMIT 0
SELECT * FROM t LIMIT -1
SELECT * FROM t LIMIT 'a'
SELECT * FROM missing
SELECT * FROM nowhere.t
SELECT 1 FROM t
SELECT (int) 1, (text) 'a' FROM t
SELECT count(1), count(v), COUNT(*) AS n FROM t
SELECT max(count(v)) FROM t
SELECT writetime(k) FROM t
SELECT k + key * count, -key, (k + 1) * 2, v + v FROM t
SELECT k / 0 FROM t
SELECT k * 1.5 FROM t
SELECT (k, v) FROM t
SELECT intAsBlob(k), blobAsInt(intAsBlob(k)), text_as_blob(v) FROM t
SELECT blobAsInt(textAsBlob('abc')) FROM t
SELECT minTimeuuid('2020-01-01'), maxTimeuuid(1000), toTimestamp(minTimeuuid(5)) FROM t
SELECT (timestamp) '2020-01-31' + 1mo2d3h, (date) '2020-03-01' - 1d FROM t
SELECT nothing(k) FROM t
SELECT JSON * FROM t
SELECT JSON k AS "Key", writetime(v) FROM t
SELECT token(k), token(1) FROM t WHERE token(k) <= -9223372036854775808
SELECT k FROM t WHERE token(k) > -9223372036854775808 AND token(k) <= 9223372036854775807
SELECT k FROM t WHERE token(v) > 0
SELECT k FROM t WHERE k = 1 AND token(k) > 0
SELECT k FROM t WHERE k = 1 AND token(k) < 0
INSERT INTO t (k, v) VALUES (1)
INSERT INTO t (k, v, v) VALUES (1, 'a', 'b')
INSERT INTO t (k, k) VALUES (1, 1)
INSERT INTO t (v) VALUES ('a')
INSERT INTO t (k) VALUES (null)
INSERT INTO t (k) VALUES (2) USING TTL -1
INSERT INTO t (k) VALUES (2) USING TTL 630720001
INSERT INTO t (k) VALUES (2) USING TTL 630720000
INSERT INTO t (k) VALUES (2) USING TIMESTAMP -9223372036854775808
INSERT INTO t (k) VALUES (2) IF NOT EXISTS USING TIMESTAMP 1
INSERT INTO t (k) VALUES (2) USING TTL 1000 IF NOT EXISTS
INSERT INTO t (k) VALUES (2) IF EXISTS
UPDATE t SET k = 2 WHERE k = 1
UPDATE t SET v = 'a', v = 'b' WHERE k = 1
UPDATE t SET key = key + 1 WHERE k = 1
UPDATE t SET key = count + 1 WHERE k = 1
UPDATE t SET v = 'a' WHERE k = 1 AND v = 'b'
UPDATE t SET v = 'a' WHERE k = 1 IF k = 1
UPDATE t SET v = 'a' WHERE k = 1 IF NOT EXISTS
UPDATE t SET v = 'a' WHERE k IN (1, 2) IF EXISTS
UPDATE t SET v = 'a' WHERE token(k) = 1
UPDATE t SET v = 'a'
DELETE k FROM t WHERE k = 1
DELETE FROM t USING TTL 1 WHERE k = 1
DELETE FROM t WHERE k > 1
BEGIN BATCH APPLY BATCH
BEGIN BATCH USING TTL 5 INSERT INTO t (k) VALUES (3) APPLY BATCH
BEGIN BATCH USING TIMESTAMP 5 INSERT INTO t (k) VALUES (3) USING TIMESTAMP 6 APPLY BATCH
BEGIN BATCH SELECT * FROM t APPLY BATCH
BEGIN COUNTER BATCH INSERT INTO t (k) VALUES (3) APPLY BATCH
BEGIN BATCH INSERT INTO t (k) VALUES (3) IF NOT EXISTS INSERT INTO t (k) VALUES (4) APPLY BATCH
SELECT * FROM t
TRUNCATE TABLE t
SELECT count(*), min(k), sum(k), avg(k), v FROM t
TRUNCATE missing
USE nowhere
EXPLAIN SELECT * FROM t

CREATE TYPE address (street text, "Zip" int, tags set<text>)
CREATE TYPE address (a int)
CREATE TYPE IF NOT EXISTS address (a int)
CREATE TYPE bad (a counter)
CREATE TYPE bad (a int, a int)
CREATE TABLE bad (k int PRIMARY KEY, a address)
CREATE TABLE t (k int PRIMARY KEY, a frozen<address>, m map<int, text>, d decimal, n varint, b blob, p tuple<int, text>)
INSERT INTO t JSON '{"k": 1, "a": {"street": "x", "\"Zip\"": 5, "tags": ["b", "a"]}, "m": {"2": "b", "1": "a"}, "d": 1.25, "n": 123456789012345678901234567890, "b": "0xff", "p": [1, null]}'
SELECT JSON * FROM t
SELECT map_keys(m), map_values(m), collection_count(m) FROM t
INSERT INTO t JSON '{"k": "1", "d": "2.5"}' DEFAULT UNSET
SELECT * FROM t
INSERT INTO t JSON '{"k": 1, "z": 1}'
INSERT INTO t JSON '{"k": 1'
INSERT INTO t JSON '{"k": 1.5}'
INSERT INTO t JSON '{"d": 1}'
UPDATE t SET m = fromJson('{"3": "c"}'), a = {street: 'y'} WHERE k = 2
UPDATE t SET a = {town: 'y'} WHERE k = 2
UPDATE t SET a.street = 'z' WHERE k = 2
UPDATE t SET d = -0.75, n = -5, p = (1) WHERE k = 2
ALTER TYPE address ADD town text
ALTER TYPE address RENAME street TO road
SELECT a, a.road, a.town, p FROM t
DROP TYPE address
DROP TYPE missing
DROP TYPE IF EXISTS missing
SELECT type_name, field_names, field_types FROM system_schema.types WHERE keyspace_name = '$keyspace'

CREATE KEYSPACE $keyspace WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}
CREATE KEYSPACE IF NOT EXISTS $keyspace WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}
CREATE KEYSPACE bad WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 'x'}
CREATE KEYSPACE bad WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1, 'dc1': 1}
CREATE KEYSPACE bad WITH replication = {'class': 'NetworkTopologyStrategy', 'mars': 1}
CREATE KEYSPACE bad WITH replication = {'class': 'Nothing'}
CREATE KEYSPACE bad WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1} AND colour = 'red'
CREATE KEYSPACE "b-d" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}
ALTER KEYSPACE nowhere WITH durable_writes = true
ALTER KEYSPACE $keyspace WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 2} AND durable_writes = false
SELECT durable_writes, replication FROM system_schema.keyspaces WHERE keyspace_name = '$keyspace'
DROP KEYSPACE nowhere
DROP KEYSPACE IF EXISTS nowhere
DROP KEYSPACE system
DROP TABLE missing
DROP TABLE IF EXISTS nowhere.missing
DROP INDEX missing
CREATE TABLE nowhere.t (k int PRIMARY KEY)
CREATE TABLE "b-d" (k int PRIMARY KEY)
CREATE TABLE bad (k int)
CREATE TABLE bad (k int PRIMARY KEY, v int PRIMARY KEY)
CREATE TABLE bad (k int PRIMARY KEY, k int)
CREATE TABLE bad (k int, PRIMARY KEY (k, k))
CREATE TABLE bad (k int, PRIMARY KEY (z))
CREATE TABLE bad (k list<int> PRIMARY KEY)
CREATE TABLE bad (k int PRIMARY KEY, v colour)
CREATE TABLE bad (k int PRIMARY KEY, v list<list<int>>)
CREATE TABLE bad (k int PRIMARY KEY, v frozen<int>)
CREATE TABLE bad (k int PRIMARY KEY, v map<int>)
CREATE TABLE bad (k int PRIMARY KEY, v int STATIC)
CREATE TABLE bad (k int PRIMARY KEY, v int, n counter)
CREATE TABLE bad (k int PRIMARY KEY, n counter) WITH default_time_to_live = 5
CREATE TABLE bad (k int, a int, b int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (b DESC)
CREATE TABLE bad (k int PRIMARY KEY) WITH colour = 'red'
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = -1
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = 'soon'
CREATE TABLE bad (k int PRIMARY KEY) WITH read_repair = 'sometimes'
CREATE TABLE bad (k int PRIMARY KEY) WITH speculative_retry = 'often'
CREATE TABLE bad (k int PRIMARY KEY) WITH bloom_filter_fp_chance = 2
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'min_threshold': 2}
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'colour': 2}
CREATE TABLE t (k int, "C" text, s int STATIC, v int, m map<int, frozen<list<int>>>, PRIMARY KEY (k, "C")) WITH CLUSTERING ORDER BY ("C" DESC) AND gc_grace_seconds = 5 AND comment = 'it''s' AND speculative_retry = '50ms' AND read_repair = 'none' AND compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}
CREATE TABLE t (k int PRIMARY KEY)
CREATE INDEX ON t (v)
CREATE INDEX ON t (v)
CREATE INDEX IF NOT EXISTS ON t (v)
CREATE INDEX by_key ON t (KEYS(m)) USING 'sai'
CREATE INDEX ON t (k)
ALTER TABLE t DROP v
ALTER TABLE t DROP k
ALTER TABLE t ADD v int
ALTER TABLE t ADD IF NOT EXISTS v int
ALTER TABLE t ADD n counter
ALTER TABLE t ALTER v TYPE text
ALTER TABLE t RENAME v TO w
ALTER TABLE t WITH default_time_to_live = 100000
SELECT index_name, kind, options FROM system_schema.indexes WHERE keyspace_name = '$keyspace'
SELECT additional_write_policy, allow_auto_snapshot, bloom_filter_fp_chance, caching, cdc, comment, compaction, compression, default_time_to_live, extensions, flags, gc_grace_seconds, incremental_backups, memtable, read_repair, speculative_retry FROM system_schema.tables WHERE keyspace_name = '$keyspace'
DESCRIBE TABLE t
DESCRIBE KEYSPACE $keyspace
DESCRIBE TABLES
DESCRIBE missing
DROP INDEX t_v_idx
ALTER TABLE t RENAME "C" TO c
INSERT INTO t (k, c, v) VALUES (1, 'a', 1)
INSERT INTO t (k, c, v) VALUES (1, 'b', 1) USING TTL 0
SELECT c, ttl(v) / 60000 FROM t
ALTER TABLE t DROP (v, s)
ALTER TABLE t ADD v text
ALTER TABLE t ADD s int
ALTER TABLE t ADD v int
SELECT * FROM t
SELECT column_name, kind, type FROM system_schema.dropped_columns WHERE keyspace_name = '$keyspace'
SELECT key, bootstrapped, cql_version, data_center, rack, partitioner, release_version, tokens FROM system.local
SELECT * FROM system.peers
SELECT * FROM system.peers_v2
SELECT * FROM system.local WHERE key = 'other'
SELECT * FROM system_schema.tables WHERE keyspace_name = 'nowhere'
SELECT * FROM system_schema.views WHERE keyspace_name = 'nowhere'

-- A null field leaves a field of the same timestamp alone, and a bad key is refused first.
CREATE TYPE pair (a int, b text)
CREATE TABLE t (k int, c int, v pair, PRIMARY KEY (k, c))
UPDATE t USING TIMESTAMP 5 SET v.b = 'stays' WHERE k = 1 AND c = 1
INSERT INTO t (k, c, v) VALUES (1, 1, {a: 1, b: null}) USING TIMESTAMP 5
SELECT v FROM t
SELECT v FROM t WHERE k = null AND c > 2 AND c < 1
SELECT count(*) FROM t WHERE k IN () ORDER BY c DESC

-- A blob constant for a column of another type.
CREATE TABLE t (k int PRIMARY KEY, y tinyint, s smallint, i int, x text, a ascii, b boolean, n varint, d decimal, f float, u uuid, e inet, w timestamp, l list<tinyint>)
INSERT INTO t (k, y, s, i, x, a, b, n) VALUES (1, 1, 1, 1, 'a', 'a', true, 1)
SELECT k FROM t WHERE y = 0x ALLOW FILTERING
SELECT k FROM t WHERE s = 0x0001 ALLOW FILTERING
SELECT k FROM t WHERE i = 0x00000001 ALLOW FILTERING
SELECT k FROM t WHERE i = 0x01 ALLOW FILTERING
SELECT k FROM t WHERE i = 0x ALLOW FILTERING
SELECT k FROM t WHERE x = 0x61 ALLOW FILTERING
SELECT k FROM t WHERE a = 0x61 ALLOW FILTERING
SELECT k FROM t WHERE b = 0x01 ALLOW FILTERING
SELECT k FROM t WHERE n = 0x01 ALLOW FILTERING
SELECT k FROM t WHERE d = 0x0000000001 ALLOW FILTERING
SELECT k FROM t WHERE f = 0x00000000 ALLOW FILTERING
SELECT k FROM t WHERE u = 0x00000000000040008000000000000000 ALLOW FILTERING
SELECT k FROM t WHERE e = 0x7f000001 ALLOW FILTERING
SELECT k FROM t WHERE w = 0x0000000000000001 ALLOW FILTERING

-- A slice written as a tuple, on an indexed column.
CREATE TABLE t (k int, c int, d int, v int, PRIMARY KEY (k, c, d))
SELECT * FROM t WHERE k = 1 AND (c) < (2) AND d > 1 ALLOW FILTERING
CREATE INDEX ON t (c) USING 'sai'
SELECT * FROM t WHERE k = 1 AND (c) < (2) AND d > 1 ALLOW FILTERING
SELECT * FROM t WHERE k = 1 AND (c) < (2)
SELECT * FROM t WHERE k = 1 AND (c) < (2) AND v = 1 ALLOW FILTERING
SELECT * FROM t WHERE (c) < (2) ALLOW FILTERING
SELECT * FROM t WHERE (c, d) < (2, 2) ALLOW FILTERING

-- A dropped column of a user type.
CREATE TYPE pair (a int, b text)
CREATE TABLE t (k int PRIMARY KEY, v frozen<pair>, l list<frozen<pair>>, f frozen<list<frozen<pair>>>, u frozen<tuple<int, frozen<pair>>>)
ALTER TABLE t DROP (v, l, f, u)
ALTER TABLE t ADD v frozen<pair>
ALTER TABLE t ADD l list<frozen<pair>>
ALTER TABLE t ADD f frozen<list<frozen<pair>>>
ALTER TABLE t ADD u frozen<tuple<int, frozen<pair>>>

-- A dropped column that holds a user type.
CREATE TYPE pair (a int, b text)
CREATE TYPE outer (p frozen<pair>)
CREATE TABLE t (k int PRIMARY KEY, v0 frozen<pair>, v1 set<frozen<pair>>, v2 list<frozen<pair>>, v3 map<frozen<pair>, int>, v4 map<int, frozen<pair>>, v5 frozen<set<frozen<pair>>>, v6 frozen<list<frozen<pair>>>, v7 frozen<map<frozen<pair>, int>>, v8 frozen<map<int, frozen<pair>>>, v9 tuple<int, frozen<pair>>, v10 set<frozen<list<frozen<pair>>>>, v11 set<frozen<map<int, frozen<pair>>>>, v12 list<frozen<list<frozen<pair>>>>, v13 list<frozen<set<frozen<pair>>>>, v14 set<frozen<tuple<int, frozen<pair>>>>, v15 frozen<list<frozen<tuple<int, frozen<pair>>>>>, v16 map<int, frozen<list<frozen<pair>>>>, v17 frozen<list<frozen<outer>>>, v18 set<frozen<outer>>, v19 frozen<list<frozen<map<int, frozen<pair>>>>>)
ALTER TABLE t DROP (v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, v12, v13, v14, v15, v16, v17, v18, v19)
ALTER TABLE t ADD v0 frozen<pair>
ALTER TABLE t ADD v1 set<frozen<pair>>
ALTER TABLE t ADD v2 list<frozen<pair>>
ALTER TABLE t ADD v3 map<frozen<pair>, int>
ALTER TABLE t ADD v4 map<int, frozen<pair>>
ALTER TABLE t ADD v5 frozen<set<frozen<pair>>>
ALTER TABLE t ADD v6 frozen<list<frozen<pair>>>
ALTER TABLE t ADD v7 frozen<map<frozen<pair>, int>>
ALTER TABLE t ADD v8 frozen<map<int, frozen<pair>>>
ALTER TABLE t ADD v9 tuple<int, frozen<pair>>
ALTER TABLE t ADD v10 set<frozen<list<frozen<pair>>>>
ALTER TABLE t ADD v11 set<frozen<map<int, frozen<pair>>>>
ALTER TABLE t ADD v12 list<frozen<list<frozen<pair>>>>
ALTER TABLE t ADD v13 list<frozen<set<frozen<pair>>>>
ALTER TABLE t ADD v14 set<frozen<tuple<int, frozen<pair>>>>
ALTER TABLE t ADD v15 frozen<list<frozen<tuple<int, frozen<pair>>>>>
ALTER TABLE t ADD v16 map<int, frozen<list<frozen<pair>>>>
ALTER TABLE t ADD v17 frozen<list<frozen<outer>>>
ALTER TABLE t ADD v18 set<frozen<outer>>
ALTER TABLE t ADD v19 frozen<list<frozen<map<int, frozen<pair>>>>>
