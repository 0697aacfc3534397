#!/usr/bin/env bash
# Runs the benchmarks that are named, or else all. Each prints Markdown tables.
set -euo pipefail
(($#)) || set -- commands check hunt nodes sensitivity
for part; do
  printf '## %s\n\n' "$part"
  "$(dirname "$0")/$part.sh"
done
