#!/usr/bin/env bash
# Installs the missing Debian packages of the named groups of packages.txt.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian: install the equivalents of scripts/packages.txt by hand." >&2
  exit 0
fi

missing=()
while read -r -a line; do
  [[ " $* " == *" ${line[0]:-} "* ]] || continue
  for package in "${line[@]:1}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update

# Debian 12 has clang 22 in its security suite, which a bare debootstrap does not list. That is then
# taken from the same mirror, for this call only.
# shellcheck disable=SC2016
get_mirror() { apt-get indextargets --format '$(REPO_URI)' "Codename: $1" | sed -n '1s,/$,,p'; }
if [[ ${missing[*]} == *-22* && -n $(get_mirror bookworm) && -z $(get_mirror bookworm-security) ]]; then
  sources=$(mktemp --suffix=.list)
  trap 'rm "$sources"' EXIT
  [[ ! -f /etc/apt/sources.list ]] || cat /etc/apt/sources.list >"$sources"
  printf '\ndeb %s-security bookworm-security main\n' "$(get_mirror bookworm)" >>"$sources"
  apt+=(-o "Dir::Etc::SourceList=$sources")
  "${apt[@]}" update
fi
"${apt[@]}" install -y --no-install-recommends "${missing[@]}"
