# shellcheck shell=bash disable=SC2034
# What the benchmarks share. They run from the project's root, and keep their files in $work.
faultline=${FAULTLINE:-$PWD/build/faultline}
work=${WORK:-$PWD/build/bench-files}
mkdir -p "$work"

# measure_command RUNS COMMAND...: sets wall, cpu and megabytes from the fastest run. Each run's output is
# in $work/out.0, out.1, ...
measure_command() {
  local runs=$1 run start_time
  shift
  rm -f "$work"/out.*
  read -r wall cpu megabytes < <(
    for ((run = 0; run < runs; run++)); do
      start_time=$EPOCHREALTIME
      /usr/bin/time -q -f '%U %S %M' -o "$work/time" "$@" >"$work/out.$run" || true
      awk -v start_time="$start_time" -v end_time="$EPOCHREALTIME" \
        '{ printf "%.3f %.2f %d\n", end_time - start_time, $1 + $2, $3 / 1024 }' "$work/time"
    done | sort -g | head -1
  )
}

# Prints the value of an arithmetic expression, to three digits or as an integer.
evaluate_expression() { awk "BEGIN { x = $1; printf x < 100 ? \"%.3g\" : \"%.0f\", x }"; }

# Prints the operation count of the last measured run.
count_operations() { jq '.ops | add' "$work/out.0"; }
