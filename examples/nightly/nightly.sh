#!/bin/sh
# One night's test, for cron:
#
#   0 2 * * * /srv/faultline/nightly.sh
#
# Beside it are staging.toml, orders.toml, and secrets.env, which sets CASSANDRA_PASSWORD and
# WEBHOOK_URL and which only its owner can read. Further arguments go to `faultline run`.
set -eu
cd "$(dirname "$0")"
PATH=$PATH:/usr/local/bin
set -a
# shellcheck source=/dev/null
. ./secrets.env
set +a

# Cron mails what a job prints, so only errors are left to it.
exec faultline run --target staging.toml --workload orders.toml --time-limit 3h --keep 14 \
  --prometheus metrics/faultline.prom --webhook env:WEBHOOK_URL "$@" >last-night.txt
