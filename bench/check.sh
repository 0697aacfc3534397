#!/usr/bin/env bash
# Times `faultline check` beside Porcupine and adya, and prints Markdown tables.
# Usage: check.sh [linear] [lists] [stored]; all three by default. Needs go and cargo.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=bench/common.sh
source bench/common.sh
seed=${SEED:-1}

get_min_seconds() { jq -s "map($1) | min" "$work"/out.[0-4]; }

# Prints Porcupine's best time, or 10 if it times out, and its CPU time.
measure_porcupine() {
  local file=$1 expected=$2 verdict seconds cpu_seconds
  for _ in 1 2 3; do
    read -r verdict seconds cpu_seconds < <("$work/porcupine" <"$file") || verdict=unknown
    [[ $verdict == unknown ]] && echo "10 $cpu_seconds" && break
    [[ $verdict == "$expected" ]] || { echo "Porcupine: expected $expected, got $verdict for $file" >&2 && exit 1; }
    echo "$seconds $cpu_seconds"
    [[ $seconds == 0.* ]] || break
  done | sort -g | head -1
}

run_linear_case() {
  local shape=$1 defect=$2 file=$work/history.jsonl expected=invalid
  [[ $defect == valid ]] && expected=valid
  build/bench/generate-history "$shape" "$defect" "$seed" >"$file"
  measure_command 5 "$faultline" check --out "$work/reports" --model cas-register --json "$file"
  jq -e ".verdict == \"$expected\"" "$work/out.0" >/dev/null
  local faultline_seconds porcupine_result
  faultline_seconds=$(get_min_seconds .seconds.check)
  porcupine_result=$(measure_porcupine "$file" "$expected")
  echo "$shape $defect $cpu $megabytes $faultline_seconds $porcupine_result"
}

run_linear_benchmark() {
  go build -C bench/check/porcupine -o "$work/porcupine"
  echo '| Shape | Case | Command, CPU s | MB | Check, ms | Porcupine, ms | Its CPU, ms | Ratio |'
  echo '|---|---|--:|--:|--:|--:|--:|--:|'
  {
    for shape in many-keys hot-unique hot-unique-timeouts hot-five-values timeouts crowded; do
      run_linear_case "$shape" valid
      run_linear_case "$shape" stale
    done
    for shape in hot-five-values crowded; do
      run_linear_case "$shape" middle
      run_linear_case "$shape" twice
    done
  } | awk '{
    printf "| %s | %s | %s | %s | %.2f | %s | %.1f | %.0f |\n", $1, $2, $3, $4, $5 * 1000,
           $6 == 10 ? "no answer" : sprintf("%.1f", $6 * 1000), $7 * 1000, $6 / $5
    logs += log($6 / $5)
  } END { printf "\nGeometric mean: %.0f\n\n", exp(logs / NR) }'
}

run_lists_benchmark() {
  local adya=$work/bin/adya file=$work/lists/history.jsonl
  [[ -x $adya ]] || cargo install --quiet adya --version 0.1.0 --no-default-features --root "$work"
  mkdir -p "$work/lists"
  [[ -f $file ]] || (cd "$work/lists" && "$adya" run sim -i serializable -n 200000 --seed 1 >/dev/null)
  echo '| List-append, 200,000 transactions | Seconds | CPU seconds | MB |'
  echo '|---|--:|--:|--:|'
  measure_command 3 "$faultline" check --out "$work/reports" --model list-append "$file"
  echo "| faultline | $wall | $cpu | $megabytes |"
  measure_command 3 "$adya" check -m list-append "$file"
  printf '| adya | %s | %s | %s |\n\n' "$wall" "$cpu" "$megabytes"
}

run_stored_benchmark() {
  local operations=10000000
  [[ -e $work/store/latest ]] || "$faultline" run --workload register --rate 0 --ops $operations \
    --time-limit 12d --out "$work/store" >/dev/null
  measure_command 2 "$faultline" check --json "$work/store/latest"
  jq -r --argjson wall "$wall" --argjson cpu "$cpu" --argjson megabytes "$megabytes" '
    (.ops | add) as $ops | "A stored run of \($ops) operations: \($wall) s (\($cpu) s of CPU), " +
      "\($ops / $wall | floor) a second, \($megabytes * 1048576 / $ops | floor) bytes each"
  ' "$work/out.0"
}

(($#)) || set -- linear lists stored
for part; do
  case $part in
    linear) run_linear_benchmark ;;
    lists) run_lists_benchmark ;;
    stored) run_stored_benchmark ;;
    *) echo "unknown part '$part'; the parts are linear, lists and stored" >&2 && exit 254 ;;
  esac
done
