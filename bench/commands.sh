#!/usr/bin/env bash
# Times each workload and command on the simulator, on a typical input and on one ten times as large.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=bench/common.sh
source bench/common.sh
store=$work/commands
trap 'rm -rf "$store"' EXIT

echo '| Workload, one core | Operations a second, of 100,000 | MB | Of 1,000,000 | MB |'
echo '|---|--:|--:|--:|--:|'
for workload in register set delete cross-dc rmw cas list-append counter batch wide; do
  printf '| %s |' "$workload"
  for size in 100000 1000000; do
    measure_command 1 taskset -c 0 "$faultline" run --workload $workload --nemesis none --rate 0 \
      --ops $size --out "$store" --json
    printf ' %s | %s |' "$(evaluate_expression "$(count_operations) / $wall")" "$megabytes"
    rm -rf "$store"
  done
  echo
done

# Writes `nodetool ring` output for $1 nodes of 256 tokens, and prints the path.
generate_ring_file() {
  awk -v nodes="$1" 'BEGIN {
    print "Datacenter: dc1\n==========\nAddress Rack Status State Load Owns Token"
    for (i = 0; i < nodes * 256; i++) {
      node = i < nodes ? i : int(rand() * nodes)
      printf "10.0.%d.%d rack%d Up Normal 1.5 GiB ? %.0f\n", node / 250, node % 250 + 1, node % 3,
             (i / nodes / 128 - 1) * 9e18
    }
  }' >"$work/ring-$1.txt"
  echo "$work/ring-$1.txt"
}

# print_row TITLE BASE_SIZE LARGE_SIZE ARGUMENT...: each size replaces SIZE in the arguments.
print_row() {
  printf '| %s |' "$1"
  local arguments=("${@:4}")
  for size in "$2" "$3"; do
    measure_command 1 "$faultline" "${arguments[@]//SIZE/$size}" --out "$store" --json
    jq -e 'type == "object"' "$work/out.0" >/dev/null
    printf ' %s | %s |' "$wall" "$megabytes"
  done
  echo
}

printf '\n| Command | Seconds | MB | Ten times the size | MB |\n|---|--:|--:|--:|--:|\n'
print_row 'run, 60 s of faults' 60 600 run --time-limit SIZE
print_row 'run --nemesis all, 60 s' 60 600 run --nemesis all --time-limit SIZE
print_row 'hunt, 200 seeds' 200 2000 hunt --seeds SIZE --seed "$RANDOM"
print_row 'matrix for eu:3,us:3, 100 trials' 100 1000 matrix --topology eu:3,us:3 --trials SIZE
print_row 'ring, 100 nodes of 256 tokens' "$(generate_ring_file 100)" "$(generate_ring_file 1000)" ring SIZE \
  --replication "{'class': 'NetworkTopologyStrategy', 'dc1': 3}"
measure_command 1 "$faultline" suite --out "$store"
printf '| suite, all built-in scenarios | %s | %s | | |\n\n' "$wall" "$megabytes"
