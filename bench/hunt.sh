#!/usr/bin/env bash
# How quickly `hunt` finds each planted bug, as a Markdown table. Each bug is hunted from several
# first seeds, and each saved scenario is run with the bug and without.
#
#   bench/hunt.sh [ROUNDS [BUG...]]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
faultline=${FAULTLINE:-$root/build/faultline}
rounds=${1:-5}
bugs=("${@:2}")
((${#bugs[@]})) || mapfile -t bugs < <(grep -oP 'Bug::\w+, "\K[a-z-]+' "$root/server/bug.h")
store=$(mktemp -d)
trap 'rm -rf "$store"' EXIT

# The scenario's number of steps, "flags", or "WRONG" unless it shows the bug and only with it.
describe_scenario() {
  local scenario=$1 bug=$2
  if "$faultline" run "$scenario" --bug "$bug" --out "$store" --json >"$store/with.json" &&
    ! "$faultline" run "$scenario" --out "$store" >/dev/null; then
    jq '.steps | if . then length else "flags" end' "$store/with.json"
  else
    echo '"WRONG"'
  fi
}

echo '| Bug | Anomalies | Median seeds | Median seconds | Slowest, with shrinking | Steps |'
echo '|---|---|---:|---:|---:|---|'
for bug in "${bugs[@]}"; do
  for ((round = 0; round < rounds; round++)); do
    start_time=$EPOCHREALTIME
    "$faultline" hunt --bug "$bug" --seed $((round * 100000 + 1)) --out "$store" --json \
      >"$store/hunt.json" || true
    end_time=$EPOCHREALTIME
    scenario=$(jq -r '.scenario // empty' "$store/hunt.json")
    form='"NOT FOUND"'
    [[ -z $scenario ]] || form=$(describe_scenario "$scenario" "$bug")
    jq "{anomaly: .anomalies[0].name, seeds, seconds: .seconds.run, total_seconds: ($end_time - $start_time), form: $form}" \
      "$store/hunt.json"
  done | jq -rs --arg bug "$bug" '
    def get_median(f): map(f) | sort | .[length / 2 | floor];
    def round_to_tenths: . * 10 | round / 10;
    "| `\($bug)` | \(map(.anomaly) | unique | join(", ")) | \(get_median(.seeds)) | " +
    "\(get_median(.seconds) | round_to_tenths) | \(map(.total_seconds) | max | round_to_tenths) s | \(map(.form | tostring) | join(", ")) |"'
done
