#!/usr/bin/env bash
# Fuzzes the parsers that we wrote, with libFuzzer, AddressSanitizer and UBSan. The corpus,
# and any input that crashes, go to build/sanitized/fuzz/FUZZ_TARGET.
#
#   scripts/fuzz.sh [SECONDS [FUZZ_TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(cql-text cql-frames internode edn log-lines ring commit-log sstable)

for target in "${targets[@]}"; do
  directory=build/sanitized/fuzz/$target
  mkdir -p "$directory"
  echo "$target"
  FUZZ_TARGET=$target SAMPLES=$directory build/sanitized/tests/fuzzer "$directory" \
    -max_total_time="$seconds" -timeout=20 -artifact_prefix="$directory-" -verbosity=0 -print_final_stats=1
done
