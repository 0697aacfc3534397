#!/usr/bin/env bash
# How many planted anomalies are reported as forbidden, as a Markdown table. The witnesses of the
# others go to build/allowed-plants.txt.
#
#   bench/sensitivity.sh [SEEDS [PLANTS_PER_SEED]]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/build/bench/measure-sensitivity" "$@" 2>"$root/build/allowed-plants.txt"
