#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "cluster/target.h"
#include "runtime/real/tls.h"

namespace faultline::existing {

// The values of the `{name}` placeholders in commands and URLs.
using TemplateVariables = std::map<std::string, std::string>;

// Quotes and joins `arguments` for a POSIX shell.
inline std::string format_command_line(std::vector<std::string> arguments) {
  for (std::string& argument : arguments) argument = quote_shell_argument(argument);
  return join_text(arguments, " ");
}

// A shell script for a node's host, or a program to run on this machine.
struct HostCommand {
  std::string script;
  std::vector<std::string> arguments;  // if not empty, the command runs on this machine

  bool is_local() const { return !arguments.empty(); }
  // Formats the command for display.
  std::string to_string() const {
    return is_local() ? "(on this machine) " + format_command_line(arguments) : script;
  }
};

enum class AdminInterface : std::uint8_t { nodetool, jolokia, management_api, scylla };

struct Credentials {
  std::string user;
  std::string password;
};

// The parsed contents of a cluster file.
struct ClusterFile {
  std::string name;  // of the file
  std::vector<Endpoint> contacts;
  std::map<std::string, Endpoint> address_map;  // keys are from normalize_node_key
  Credentials credentials;
  std::optional<TlsFiles> tls;
  std::optional<std::string> tls_name;  // expected in certificates; default: the address
  std::string keyspace;                 // if empty, each run creates a keyspace
  std::string cluster_name;
  Settings settings;  // used where the nodes do not report a value

  std::set<Capability> allowed_capabilities;
  bool may_lose_quorum = false;
  Duration deadline = 60s;        // a fault reverts itself if not renewed in this time
  Duration start_timeout = 5min;  // for a node to serve clients after `start`

  std::vector<std::string> exec;
  std::map<std::string, HostCommand> commands;  // the user's commands, by key
  std::string pid_script;                       // a script; empty: by the listening port
  std::map<std::string, TemplateVariables> datacenter_variables;
  std::map<std::string, TemplateVariables> node_variables;  // by normalize_node_key

  AdminInterface admin = AdminInterface::nodetool;
  std::string nodetool = "nodetool";
  std::string admin_url;
  Credentials admin_credentials;
  TlsFiles admin_tls;

  std::string daemon_url;  // the URL of the `cluster up` daemon that manages the cluster, if any
};

}  // namespace faultline::existing
