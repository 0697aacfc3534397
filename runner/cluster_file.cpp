#include "runner/cluster_file.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/names.h"
#include "base/text.h"
#include "cluster/existing/fault_scripts.h"
#include "cluster/existing/settings.h"
#include "cluster/loopback/addresses.h"
#include "config/toml_file.h"
#include "platform/child_process.h"
#include "runtime/endpoint.h"
#include "server/settings.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;
using existing::AdminInterface;
using existing::ClusterFile;

constexpr std::string_view command_keys =
    "partition heal kill start pause resume clock flush compact cleanup repair wait_for_replay";
constexpr std::string_view other_keys =
    "format contact address_map username password_env password_file tls keyspace cluster_name set "
    "allow deadline exec pid nodes datacenters admin nodetool admin_url admin_username "
    "admin_password_env admin_password_file admin_tls start_timeout keeper";

Endpoint parse_cql_endpoint(std::string_view text) { return parse_endpoint(text, cql_port); }

// TOML parses an unquoted IPv4 address key as nested tables; this joins its parts again.
void for_each_member(
    const TomlValue& table, const std::string& prefix,
    const std::function<void(const std::string&, const TomlValue&)>& visit_member) {
  for (const TomlValue& member : table.get_members()) {
    const std::string key = prefix + member.key;
    const bool is_partial_address = member.is_table() &&
                                    key.find_first_not_of("0123456789.") == std::string::npos &&
                                    std::ranges::count(key, '.') < 3;
    if (is_partial_address) {
      for_each_member(member, key + '.', visit_member);
    } else {
      visit_member(key, member);
    }
  }
}

class ClusterFileReader {
 public:
  explicit ClusterFileReader(const fs::path& path)
      : root_(read_toml_file(path)), directory_(path.parent_path()) {
    file_.name = path;
  }

  ClusterFile read_settings() {
    check_file_kind(root_, TomlFileKind::cluster);
    for (const char* key : {"password", "admin_password"}) {
      if (const TomlValue* password = root_.find(key)) {
        password->reject_value(
            fmt::format("a password does not belong in this file: use {0}_env or {0}_file", key));
      }
    }
    root_.validate_keys(split_text(fmt::format("{} {}", other_keys, command_keys), ' '));
    read_connection();
    read_tls();
    read_cluster_properties();
    read_commands();
    read_admin();
    read_allow();
    return std::move(file_);
  }

 private:
  std::string get_text(std::string_view key, const std::string& fallback = "") const {
    const TomlValue* const value = root_.find(key);
    return value == nullptr ? fallback : value->get_text();
  }

  existing::Credentials read_login(const std::string& prefix) const {
    existing::Credentials login{get_text(prefix + "username")};
    const TomlValue* const from_variable = root_.find(prefix + "password_env");
    const TomlValue* const from_file = root_.find(prefix + "password_file");
    if (from_variable != nullptr && from_file != nullptr)
      from_file->reject_value("specify a variable or a file, not both");
    if (from_variable != nullptr) {
      const std::string& variable = from_variable->get_text();
      hide_environment_variable(variable);
      const char* const password = std::getenv(variable.c_str());
      // The error includes `variable` only if it looks like a name: it may be the password itself.
      if (password == nullptr || *password == '\0') {
        const bool is_name = variable.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
                             std::string::npos;
        from_variable->reject_value(fmt::format("the environment variable {} is not set",
                                                is_name ? variable : "of that name"));
      }
      login.password = password;
    } else if (from_file != nullptr) {
      const std::string content = from_file->parse_with(
          [&](const std::string& name) { return read_file(directory_ / name); });
      const std::string_view line = strip_bom(content);
      login.password = line.substr(0, line.find_first_of("\r\n"));
    }
    if (login.user.empty() != login.password.empty()) {
      throw InputError(fmt::format(
          "{0}: {1}username and one of {1}password_env and {1}password_file go together",
          file_.name, prefix));
    }
    return login;
  }

  void read_connection() {
    const TomlValue& contacts = root_.require_member("contact");
    for (const TomlValue* contact : contacts.get_list())
      file_.contacts.push_back(contact->parse_with(parse_cql_endpoint));
    if (file_.contacts.empty()) contacts.reject_value("name at least one node");
    if (const TomlValue* map = root_.find("address_map")) {
      for_each_member(*map, "", [&](const std::string& key, const TomlValue& to) {
        file_.address_map[existing::normalize_node_key(key)] = to.parse_with(parse_cql_endpoint);
      });
    }
    file_.credentials = read_login("");
    file_.daemon_url = get_text("keeper");
  }

  TlsFiles read_tls_files(const TomlValue& table) const {
    const auto get_path = [&](std::string_view key) {
      const TomlValue* const value = table.find(key);
      return value == nullptr ? fs::path() : directory_ / value->get_text();
    };
    if (table.find("key") != nullptr) table.require_member("cert");
    return {get_path("ca"), get_path("cert"), get_path("key")};
  }

  void read_tls() {
    const TomlValue* const tls = root_.find("tls");
    if (tls == nullptr || (!tls->is_table() && !tls->get_boolean())) return;
    file_.tls.emplace();
    if (!tls->is_table()) return;
    tls->validate_keys({"ca", "cert", "key", "name", "check_name"});
    file_.tls = read_tls_files(*tls);
    if (const TomlValue* name = tls->find("name")) file_.tls_name = name->get_text();
    if (const TomlValue* check = tls->find("check_name");
        check != nullptr && !check->get_boolean()) {
      // Any holder of a certificate from a public authority would pass.
      if (file_.tls->ca_certificates.empty()) check->reject_value("false requires a custom ca");
      file_.tls_name = "";
    }
  }

  void read_cluster_properties() {
    file_.cluster_name = get_text("cluster_name");
    if (const TomlValue* keyspace = root_.find("keyspace")) {
      // As in CQL, letter case counts only inside double quotes.
      const std::string& name = keyspace->get_text();
      const bool is_quoted = name.size() > 2 && name.starts_with('"') && name.ends_with('"');
      file_.keyspace = is_quoted ? name.substr(1, name.size() - 2) : to_lower(name);
      if (file_.keyspace.empty() || file_.keyspace == "system" ||
          file_.keyspace.starts_with("system_")) {
        keyspace->reject_value("name a keyspace for users' tables");
      }
    }
    if (const TomlValue* settings = root_.find("set")) {
      file_.settings = parse_toml_settings(*settings);
      try {
        Settings modeled_settings = file_.settings;
        std::erase_if(modeled_settings, [](const auto& setting) {
          return existing::is_checker_only_setting(setting.first);
        });
        server::parse_settings(modeled_settings);
      } catch (const InputError& error) {
        settings->reject_value(error.what());
      }
    }
  }

  static std::vector<std::string> read_argument_list(const TomlValue& value) {
    if (!value.is_list() || value.items.empty())
      value.reject_value(R"(expected a list of arguments, such as ["ssh", "root@{address}"])");
    std::vector<std::string> arguments;
    for (const TomlValue& argument : value.items) arguments.push_back(argument.get_text());
    return arguments;
  }

  void read_variables(std::string_view key,
                      std::map<std::string, existing::TemplateVariables>& owners) const {
    const TomlValue* const table = root_.find(key);
    if (table == nullptr) return;
    for_each_member(*table, "", [&](const std::string& owner, const TomlValue& variables) {
      const std::string owner_key = key == "nodes" ? existing::normalize_node_key(owner) : owner;
      for (const TomlValue& variable : variables.get_members()) {
        const std::string name = to_lower(variable.key);
        // These two are part of the built-in nftables rules.
        if (name == "port" || name == "tls_port") {
          variable.parse_with(
              [](const std::string& text) { return parse_integer(text, 1, 65535); });
        }
        owners[owner_key][name] = variable.get_text();
      }
    });
  }

  void read_commands() {
    if (const TomlValue* exec = root_.find("exec")) file_.exec = read_argument_list(*exec);
    for (const std::string& key : split_text(command_keys, ' ')) {
      const TomlValue* const command = root_.find(key);
      if (command == nullptr) continue;
      if (command->is_list()) {
        file_.commands[key].arguments = read_argument_list(*command);
        continue;
      }
      // A multi-line script may have Windows line endings.
      std::string& script = file_.commands[key].script = trim_whitespace(command->get_text());
      std::erase(script, '\r');
      if (script.empty()) command->reject_value("the command is empty");
    }
    if (file_.commands.contains("partition")) root_.require_member("heal");
    const auto replay_command = file_.commands.find("wait_for_replay");
    if (replay_command != file_.commands.end() && !replay_command->second.is_local()) {
      root_.require_member("exec");
    }
    if (const TomlValue* timeout = root_.find("start_timeout")) {
      file_.start_timeout = timeout->parse_with(parse_duration);
      if (file_.start_timeout < 1s) timeout->reject_value("expected at least 1s");
    }
    file_.pid_script = get_text("pid");
    read_variables("nodes", file_.node_variables);
    read_variables("datacenters", file_.datacenter_variables);
    if (const TomlValue* deadline = root_.find("deadline")) {
      file_.deadline =
          std::chrono::ceil<std::chrono::seconds>(deadline->parse_with(parse_duration));
      if (file_.deadline < 5s || file_.deadline > 24h)
        deadline->reject_value("expected a duration from 5s to 24h");
    }
  }

  void read_admin() {
    struct NamedAdminInterface {
      std::string_view name;
      AdminInterface admin_interface;
    };
    static constexpr std::array admin_interfaces{
        NamedAdminInterface{"nodetool", AdminInterface::nodetool},
        NamedAdminInterface{"jolokia", AdminInterface::jolokia},
        NamedAdminInterface{"management-api", AdminInterface::management_api},
        NamedAdminInterface{"scylla", AdminInterface::scylla}};
    if (const TomlValue* admin = root_.find("admin")) {
      file_.admin = admin->parse_with([](const std::string& name) {
        return find_by_name(admin_interfaces, "admin interface", name).admin_interface;
      });
    }
    file_.nodetool = get_text("nodetool", file_.nodetool);
    file_.admin_url = get_text("admin_url");
    if (file_.admin_url.find('@') != std::string::npos) {
      root_.require_member("admin_url")
          .reject_value("specify the login as admin_username and admin_password_env");
    }
    if (!file_.admin_url.empty() && file_.admin == AdminInterface::nodetool)
      root_.require_member("admin");
    file_.admin_credentials = read_login("admin_");
    if (const TomlValue* tls = root_.find("admin_tls")) {
      tls->validate_keys({"ca", "cert", "key"});
      if (!to_lower(file_.admin_url).starts_with("https://")) {
        tls->reject_value("requires an admin_url that begins with https://");
      }
      file_.admin_tls = read_tls_files(*tls);
      const TlsClientContext validated(file_.admin_tls);
    }
  }

  void read_allow_item(const TomlValue& item) {
    const std::string& name = item.get_text();
    const auto require_key = [&](std::string_view key) {
      if (root_.find(key) == nullptr)
        item.reject_value(fmt::format("{} needs the key {}", name, key));
    };
    const auto require_runnable_command = [&](std::string_view key) {
      const auto command = file_.commands.find(std::string(key));
      if (command == file_.commands.end() || !command->second.is_local()) require_key("exec");
    };
    require_key("cluster_name");
    if (is_same_name(name, "quorum-loss")) {
      file_.may_lose_quorum = true;
      return;
    }
    if (is_same_name(name, "admin")) {
      file_.allowed_capabilities.insert(Capability::admin);
      for (const char* key : {"flush", "compact", "repair"}) {
        if (file_.admin == AdminInterface::nodetool) require_runnable_command(key);
      }
      return;
    }
    for (const existing::FaultType* fault_type : existing::fault_types) {
      if (!is_same_name(name, fault_type->name)) continue;
      file_.allowed_capabilities.insert(fault_type->capability);
      if (fault_type == &existing::kill_fault || fault_type == &existing::clock_fault)
        require_key(fault_type->revert_key);
      require_runnable_command(fault_type->name);
      require_runnable_command(fault_type->revert_key);
      return;
    }
    item.reject_value(format_unknown_name_error(
        "fault", name, {"partition", "kill", "pause", "clock", "admin", "quorum-loss"}));
  }

  void read_allow() {
    if (const TomlValue* list = root_.find("allow")) {
      for (const TomlValue* item : list->get_list()) read_allow_item(*item);
    }
  }

  TomlValue root_;
  fs::path directory_;
  ClusterFile file_;
};

}  // namespace

existing::ClusterFile read_cluster_file(const fs::path& path) {
  return ClusterFileReader(path).read_settings();
}

}  // namespace faultline
