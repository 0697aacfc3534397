#!/usr/bin/env bash
# Checks the format and runs the linters, on the given files or else on all. Needs a configured
# build directory.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($#)); then
  files=$(printf '%s\n' "$@")
else
  files=$(git ls-files --cached --others --exclude-standard)
fi
filter_files() { grep -E "$1" <<<"$files" || true; }

filter_files '\.(cpp|h)$' | xargs -r clang-format-22 --dry-run --Werror
filter_files '\.sh$|^\.ci/run$' | xargs -r shellcheck -x

# What the build compiles for each source: its directory's unit, or else itself.
list_translation_units() {
  while read -r source; do
    grep -F "/$source\"" <<<"$includes" | cut -d: -f1 | grep . || echo "$source"
  done | sort -u
}
includes=$(grep -H include build/*/CMakeFiles/*/Unity/*.cxx)
# clang takes libstdc++ 12's own use of a deprecated call, in stable_sort, for ours.
filter_files '\.cpp$' | list_translation_units | xargs -r -n 1 -P "${JOBS:-$(nproc)}" clang-tidy-22 -p build --quiet \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-deprecated-declarations
