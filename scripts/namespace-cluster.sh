#!/usr/bin/env bash
# Three real Cassandra nodes that look like someone's staging cluster: each in a network namespace
# of its own, with an sshd, passwords, TLS with client certificates, and batch sync. It needs root,
# and leaves this machine's own network alone.
#
#   namespace-cluster.sh up DIR             starts them, and writes two cluster files into DIR
#   namespace-cluster.sh in DIR COMMAND...  runs a command on their network, with the password
#   namespace-cluster.sh down DIR           stops them, and removes DIR
#
# DIR/cluster.toml logs in as a role that may create keyspaces, and DIR/tenant.toml as one that may
# only create tables in the keyspace `testing`.
#
# For `up`, TLS_PORT=9142 moves TLS to a port of its own, and PID_NAMESPACES=1 makes each node pid 1
# of a namespace, as in a container.
set -euo pipefail

source_directory=$(realpath "$(dirname "$0")/..")
version=${CASSANDRA_VERSION:-5.0.9}
jars=${XDG_CACHE_HOME:-$HOME/.cache}/faultline/cassandra-$version
addresses=(10.77.0.1 10.77.0.2 10.77.0.3)
tls_port=${TLS_PORT:-9042}

exit_with_error() {
  echo "namespace-cluster.sh: $*" >&2
  exit 1
}

[ $# -ge 2 ] || exit_with_error "usage: up DIR | in DIR COMMAND... | down DIR"
[ "$(id -u)" = 0 ] || exit_with_error "network namespaces need root"
action=$1
directory=$(realpath -m "$2")
shift 2
[[ $directory =~ ^[A-Za-z0-9_./-]+$ ]] || exit_with_error "the path $directory may only contain letters, digits and _./-"
network=faultline-$(cksum <<<"$directory" | cut -d' ' -f1)

fetch_jars() {
  [ -d "$jars" ] && return
  local faultline=${FAULTLINE:-$source_directory/build/faultline}
  "$faultline" cluster up fetch.toml --target "cassandra:$version" --topology dc1:1 >/dev/null
  "$faultline" cluster down fetch.toml
}

make_network() {
  ip netns add "$network"
  ip -n "$network" link add name hub up type bridge
  ip -n "$network" address add 10.77.0.254/24 dev hub
  ip -n "$network" link set lo up
  for address in "${addresses[@]}"; do
    local node=$network-$address port=port${address##*.}
    ip netns add "$node"
    ip -n "$network" link add name "$port" master hub up type veth peer name eth0 netns "$node"
    ip -n "$node" address add "$address/24" dev eth0
    ip -n "$node" link set eth0 up
    ip -n "$node" link set lo up
  done
}

# create_certificate NAME [OPENSSL-OPTION...]
create_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "/CN=$1" \
    -keyout "$1.key" -out "$1.pem" "${@:2}" 2>/dev/null
}

make_keys() {
  local signed=(-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE)
  create_certificate ca
  create_certificate client "${signed[@]}"
  keytool -importcert -noprompt -file ca.pem -keystore trust.p12 -storepass cassandra 2>/dev/null
  for address in "${addresses[@]}"; do
    create_certificate "$address" "${signed[@]}" -addext "subjectAltName=IP:$address"
    openssl pkcs12 -export -in "$address.pem" -inkey "$address.key" -out "$address.p12" \
      -passout pass:cassandra
  done
  ssh-keygen -q -t ed25519 -N '' -f host_key
  ssh-keygen -q -t ed25519 -N '' -f user_key
  echo "10.77.0.* $(cat host_key.pub)" >known_hosts
  openssl rand -hex 16 >password
}

write_commands() {
  local java="java @$source_directory/cluster/cassandra/java.options -cp '$jars/*'"
  cat >ssh_config <<END
User root
IdentityFile $directory/user_key
IdentitiesOnly yes
UserKnownHostsFile $directory/known_hosts
BatchMode yes
ConnectTimeout 5
END
  cat >sshd_config <<END
HostKey $directory/host_key
AuthorizedKeysFile $directory/user_key.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
SetEnv HOME=$directory
END
  cat >logback.xml <<END
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%-5level %date{ISO8601} %logger{0} - %msg%n</pattern></encoder>
  </appender>
  <root level="\${level:-WARN}"><appender-ref ref="out"/></root>
</configuration>
END
  printf 'dc=dc1\nrack=rack1\n' >rackdc.properties
  cat >start <<END
#!/bin/sh
cd "$directory/\$1" || exit
setsid ${PID_NAMESPACES:+unshare --pid --fork --mount-proc} \\
  $java -javaagent:$(echo "$jars"/jamm-*.jar) \\
  -Dcassandra.config="file://\$PWD/cassandra.yaml" -Dcassandra.storagedir="\$PWD" \\
  -Dcassandra-rackdc.properties=file://$directory/rackdc.properties -Djava.io.tmpdir="\$PWD" \\
  -Dlogback.configurationFile=$directory/logback.xml -Dlevel=INFO -Dcassandra.jmx.local.port=7199 \\
  -Dcassandra.allow_unsafe_join=true -Dcassandra.system_auth.default_rf=3 \\
  org.apache.cassandra.service.CassandraDaemon >>log 2>&1 </dev/null &
END
  cat >nodetool <<END
#!/bin/sh
exec $java -Duser.home=$directory -Dlogback.configurationFile=$directory/logback.xml \\
  org.apache.cassandra.tools.NodeTool "\$@"
END
  chmod +x start nodetool
}

start_node() {
  mkdir "$1"
  cat >"$1/cassandra.yaml" <<END
cluster_name: staging
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: GossipingPropertyFileSnitch
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "$(IFS=, && echo "${addresses[*]}")"}]
listen_address: $1
rpc_address: $1
num_tokens: 4
${TLS_PORT:+native_transport_port_ssl: $TLS_PORT}
commitlog_sync: batch
commitlog_segment_size: 8MiB
materialized_views_enabled: true
authenticator: PasswordAuthenticator
authorizer: CassandraAuthorizer
auth_read_consistency_level: ${AUTH_READ_LEVEL:-LOCAL_ONE}
client_encryption_options:
  enabled: true
  require_client_auth: true
  keystore: $directory/$1.p12
  keystore_password: cassandra
  truststore: $directory/trust.p12
  truststore_password: cassandra
END
  mkdir -p /run/sshd
  ip netns exec "$network-$1" /usr/sbin/sshd -f "$directory/sshd_config" -E "$directory/$1/sshd.log"
  ip netns exec "$network-$1" ./start "$1"
}

# There may be no cqlsh, so these functions implement a subset of the native protocol.
encode_int32() { printf '\\x%02x' 0 0 $(($1 >> 8)) $(($1 & 255)); }

# send_request OPCODE BODY, with the body as printf's escapes. Fails if the response is an error.
send_request() {
  local size header
  size=$(printf %b "$2" | wc -c)
  printf %b "\\x04\\x00\\x00\\x01\\x$1$(encode_int32 "$size")$2" >&"$to_node"
  read -ra header < <(timeout 60 head -c9 <&"$from_node" | od -An -tu1)
  [ "${#header[@]}" = 9 ] || return
  head -c$((header[7] * 256 + header[8])) <&"$from_node" | tr -cd '[:print:]' >response
  [ "${header[4]}" != 0 ]
}

# Executes each argument as the default superuser.
execute_cql() (
  coproc ip netns exec "$network" openssl s_client -quiet -no_ign_eof -nocommands \
    -connect "${addresses[0]}:$tls_port" -cert client.pem -key client.key -CAfile ca.pem 2>/dev/null
  exec {from_node}<&"${COPROC[0]}" {to_node}>&"${COPROC[1]}"
  send_request 01 '\x00\x01\x00\x0bCQL_VERSION\x00\x053.0.0' || exit
  send_request 0f "$(encode_int32 20)"'\x00cassandra\x00cassandra' || exit
  for statement; do
    send_request 07 "$(encode_int32 "${#statement}")$statement"'\x00\x05\x00' || exit
  done
)

wait_until() {
  for _ in $(seq 300); do
    "$@" 2>/dev/null && return
    sleep 1
  done
  exit_with_error "timed out after 300 attempts waiting for the nodes: $(cat response 2>/dev/null); see $directory/*/log"
}

are_all_nodes_up() {
  for address in "${addresses[@]}"; do
    [ "$(grep -c 'is now UP' "$address/log")" -ge 2 ] && grep -q 'Startup complete' "$address/log" ||
      return
  done
}

make_roles() {
  local login
  login="WITH PASSWORD = '$(cat password)' AND LOGIN = true"
  wait_until are_all_nodes_up
  wait_until execute_cql "CREATE ROLE IF NOT EXISTS tester $login" "CREATE ROLE IF NOT EXISTS tenant $login" \
    "CREATE KEYSPACE IF NOT EXISTS testing WITH replication = \
{'class': 'NetworkTopologyStrategy', 'dc1': 3}" \
    "CREATE TABLE IF NOT EXISTS testing.registers (k text PRIMARY KEY, v bigint)" \
    "GRANT CREATE ON ALL KEYSPACES TO tester" "GRANT SELECT ON system_views.settings TO tester" \
    "GRANT SELECT ON system_views.pending_hints TO tester" \
    "GRANT SELECT ON system_views.thread_pools TO tester" "GRANT SELECT ON system.batches TO tester" \
    "GRANT SELECT ON system_distributed.repair_history TO tester" \
    "GRANT CREATE ON KEYSPACE testing TO tenant"
}

# print_cluster_file ROLE [LINE...]
print_cluster_file() {
  cat <<END
format = 1
contact = ["${addresses[0]}${TLS_PORT:+:$TLS_PORT}", "${addresses[1]}${TLS_PORT:+:$TLS_PORT}"]
username = "$1"
password_env = "CASSANDRA_PASSWORD"
tls = { ca = "ca.pem", cert = "client.pem", key = "client.key" }
cluster_name = "staging"
allow = ["partition", "kill", "pause", "admin"]
deadline = "20s"
exec = ["ssh", "-F", "$directory/ssh_config", "{address}"]
start = "$directory/start {address}"
nodetool = "$directory/nodetool"
END
  printf '%s\n' "${@:2}"
}

stop_cluster() {
  for name in "${addresses[@]/#/$network-}" "$network"; do
    [ -e "/run/netns/$name" ] || continue
    ip netns pids "$name" | xargs -r kill -KILL || true
    ip netns delete "$name"
  done
}

case $action in
  up)
    [ ! -e "$directory" ] || exit_with_error "$directory already exists"
    for program in ip nft ssh /usr/sbin/sshd openssl java keytool; do
      command -v "$program" >/dev/null || exit_with_error "$program is missing: scripts/install-packages.sh test"
    done
    umask 077
    mkdir -p "$directory"
    cd "$directory"
    echo "$network" >network
    trap stop_cluster EXIT
    fetch_jars
    make_network
    make_keys
    write_commands
    for address in "${addresses[@]}"; do start_node "$address"; done
    make_roles
    print_cluster_file tester >cluster.toml
    print_cluster_file tenant 'keyspace = "testing"' 'set = { commitlog_sync = "batch" }' >tenant.toml
    trap - EXIT
    echo "Next: $0 in $directory build/faultline run --target $directory/cluster.toml"
    ;;
  in)
    CASSANDRA_PASSWORD=$(cat "$directory/password") exec ip netns exec "$network" "$@"
    ;;
  down)
    [ "$(cat "$directory/network" 2>/dev/null)" = "$network" ] || exit_with_error "$directory was not made by this script"
    stop_cluster
    rm -rf "$directory"
    ;;
  *) exit_with_error "unknown action '$action'; expected up, in or down" ;;
esac
