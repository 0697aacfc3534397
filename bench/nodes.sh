#!/usr/bin/env bash
# Times the harness beside gocql, and the bundled server, the start and the link relay beside
# Cassandra nodes that faultline has not set up. Needs go.
# Usage: nodes.sh [single] [start] [relay]; all three by default.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=bench/common.sh
source bench/common.sh
seconds=${SECONDS_EACH:-20}
jars=${XDG_CACHE_HOME:-$HOME/.cache}/faultline/cassandra-5.0.9
java_options=$PWD/cluster/cassandra/java.options
directory=$work/nodes
started=()

stop_nodes() {
  if ((${#started[@]})); then
    kill -KILL "${started[@]}" || true
    wait "${started[@]}" 2>/dev/null || true
  fi
  started=()
  rm -rf "$directory"
}
trap stop_nodes EXIT

# Also writes a cluster file for the nodes.
wait_for_nodes() {
  for address; do
    until (: <>"/dev/tcp/$address/9042") 2>/dev/null; do
      kill -0 "${started[@]}"
      sleep 0.05
    done
  done
  printf 'format = 1\ncontact = ["%s"]\n' "$1" >"$directory/cluster.toml"
}

# start_stock_cassandra NODES SYNC JAVA-OPTION...
start_stock_cassandra() {
  local addresses sync=$2
  mapfile -t addresses < <(seq -f '127.0.78.%g' "$1")
  [[ $sync == batch ]] || sync+=$'\ncommitlog_sync_period: 10s'
  for address in "${addresses[@]}"; do
    mkdir -p "$directory/$address"
    cat >"$directory/$address/cassandra.yaml" <<END
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "$(IFS=, && echo "${addresses[*]}")"}]
listen_address: $address
rpc_address: $address
num_tokens: 4
commitlog_sync: $sync
END
    echo '<configuration><root level="OFF"/></configuration>' >"$directory/logback.xml"
    java "${@:3}" -javaagent:"$(echo "$jars"/jamm-*.jar)" -cp "$jars/*" \
      -Dlogback.configurationFile="$directory/logback.xml" -Dcassandra.storagedir="$directory/$address" \
      -Dcassandra.config="file://$directory/$address/cassandra.yaml" \
      org.apache.cassandra.service.CassandraDaemon >"$directory/$address/log" 2>&1 &
    started+=($!)
  done
  wait_for_nodes "${addresses[@]}"
}

# A JVM with its own compilers and collector, and a Cassandra that only does not wait for gossip.
mapfile -t stock < <(grep -E '^--add|foreground|gossip_to_settle|allowAttach|kernel_bug' "$java_options")

# Sets rate, and micros of CPU for each operation.
run_load() {
  measure_command 1 "$faultline" run --nemesis none --rate 0 --concurrency 64 --keys 1000 \
    --time-limit "$seconds" --out "$directory/store" --json "$@"
  rate=$(evaluate_expression "$(count_operations) / $seconds")
  micros=$(evaluate_expression "$cpu * 1e6 / $(count_operations)")
}

run_single_benchmark() {
  go build -C bench/nodes -o "$work/gocql"
  echo '| One node, 64 clients | Client | Operations a second | Client CPU for each, µs |'
  echo '|---|---|--:|--:|'
  for sync in periodic batch; do
    start_stock_cassandra 1 $sync "${stock[@]}" -Xms2g -Xmx2g
    "$work/gocql" 127.0.78.1 64 $((seconds * 2)) >/dev/null
    measure_command 1 "$work/gocql" 127.0.78.1 64 "$seconds"
    count=$(<"$work/out.0")
    echo "| Cassandra, $sync | gocql | $((count / seconds)) | $(evaluate_expression "$cpu * 1e6 / $count") |"
    run_load --target "$directory/cluster.toml"
    echo "| Cassandra, $sync | faultline | $rate | $micros |"
    stop_nodes
    mkdir -p "$directory"
    "$faultline" node --address 127.0.78.1 --set commitlog_sync=$sync --data "$directory/data" 2>/dev/null &
    started+=($!)
    wait_for_nodes 127.0.78.1
    run_load --target "$directory/cluster.toml"
    echo "| Bundled, $sync | faultline | $rate | $micros |"
    stop_nodes
  done
  echo
}

run_start_benchmark() {
  printf '| Three nodes | Seconds |\n|---|--:|\n'
  for target in local cassandra; do
    measure_command 3 "$faultline" run --target $target --nemesis none --ops 1 --out "$directory" --json
    echo "| A complete run of one operation on $target | $wall |"
  done
  local start_time=$EPOCHREALTIME
  start_stock_cassandra 3 batch "${stock[@]}" -Xms512m -Xmx512m
  printf '| Plain Cassandra, until its ports open | %s |\n\n' "$(evaluate_expression "$EPOCHREALTIME - $start_time")"
  stop_nodes
}

run_relay_benchmark() {
  printf '| Three Cassandra nodes, 64 clients | Operations a second |\n|---|--:|\n'
  start_stock_cassandra 3 batch "@$java_options"
  sleep 5
  run_load --target "$directory/cluster.toml"
  echo "| Direct | $rate |"
  stop_nodes
  run_load --target cassandra --set commitlog_sync=batch
  printf '| Through the relay | %s |\n\n' "$rate"
}

[[ -d $jars ]] || measure_command 1 "$faultline" run --target cassandra --ops 1 --out "$directory"
(($#)) || set -- single start relay
for part; do
  case $part in
    single) run_single_benchmark ;;
    start) run_start_benchmark ;;
    relay) run_relay_benchmark ;;
    *) echo "unknown part '$part'; the parts are single, start and relay" >&2 && exit 254 ;;
  esac
done
