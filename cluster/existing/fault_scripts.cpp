#include "cluster/existing/fault_scripts.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/existing/templates.h"

namespace faultline::existing {
namespace {

// Finds the process by its port, not its name, so that no other process can be signaled.
constexpr const char* pid_by_port =
    "ss -Hltnp sport = :{port} or sport = :{tls_port} | grep -o pid=[0-9]\\* | cut -d= -f2 | sort "
    "-u";

// The kernel discards both signals if they come from inside the namespace, and `kill` succeeds.
constexpr const char* reject_pid_1 =
    R"([ "$pid" != 1 ] || { echo the node is pid 1 of its namespace, which ignores SIGKILL and )"
    "SIGSTOP: set the keys kill, pause and resume to commands that run outside it; exit 1; }";

// Adding the table first lets the deletion succeed where there is none.
constexpr std::string_view delete_table_rules =
    "add table inet faultline; delete table inet faultline";

std::string format_nft_command(std::string_view rules, std::string_view flags = "") {
  return fmt::format("echo \"{}\" | nft {}-f -", rules, flags);
}

std::string format_program_check(std::string_view name) {
  return fmt::format("command -v {0} >/dev/null || {{ echo {0} is not installed; exit 1; }}", name);
}

HostCommand make_colocated_command(const HostCommand& other, std::string script) {
  if (other.is_local()) return {.arguments = {"sh", "-c", std::move(script)}};
  return {std::move(script)};
}

}  // namespace

std::optional<HostCommand> FaultScripts::expand_user_command(
    std::string_view key, const TemplateVariables& variables) const {
  const auto found = file_.commands.find(std::string(key));
  if (found == file_.commands.end()) return std::nullopt;
  return HostCommand{expand_script(found->second.script, variables, file_),
                     expand_arguments(found->second.arguments, variables, file_)};
}

// Defines the shell function `alive`, which sets $pid and succeeds if that is a single process that
// the user may signal.
std::string FaultScripts::format_alive_function() const {
  return fmt::format(
      R"(alive() {{ pid=$({}) && [ -n "$pid" ] && kill -0 "$pid"; }} 2>/dev/null; )",
      expand_script(file_.pid_script.empty() ? pid_by_port : file_.pid_script, variables_, file_));
}

// Each connection between nodes carries messages one way, to the listening port. So dropping what a
// node sends to that port cuts one direction, whatever NAT does to its own address.
std::string FaultScripts::format_nftables_rules() const {
  std::string rules = fmt::format(
      "{}; add table inet faultline; add chain inet faultline out {{ type filter hook output "
      "priority -10; }}",
      delete_table_rules);
  std::string ports = variables_.at("port");
  if (variables_.at("tls_port") != ports) {
    ports = fmt::format("{{ {}, {} }}", ports, variables_.at("tls_port"));
  }
  for (const bool is_ipv6 : {false, true}) {
    std::vector<std::string> elements;
    for (const std::string& peer : split_text(variables_.at("peers"), ' ')) {
      if ((peer.find(':') != std::string::npos) != is_ipv6) continue;
      elements.push_back(fmt::format("{} timeout {}s", peer, file_.deadline / 1s));
    }
    if (elements.empty()) continue;
    rules += fmt::format(
        "; add set inet faultline cut{0} {{ type ipv{0}_addr; flags timeout; elements = {{ {1} }}; "
        "}}"
        "; add rule inet faultline out {2} daddr @cut{0} tcp dport {3} drop",
        is_ipv6 ? 6 : 4, join_text(elements, ", "), is_ipv6 ? "ip6" : "ip", ports);
  }
  return rules;
}

HostCommand FaultScripts::make_inject_command(const FaultType& fault_type) const {
  if (auto command = expand_user_command(fault_type.name, variables_)) return *command;
  if (&fault_type == &partition_fault) return {format_nft_command(format_nftables_rules())};
  const std::string prefix = fmt::format("{}alive; {}; ", format_alive_function(), reject_pid_1);
  if (&fault_type == &pause_fault) return {prefix + R"(alive && kill -STOP "$pid")"};
  return {prefix + R"(! alive || { kill -KILL "$pid" && n=0 && )"
                   "while alive && [ $((n += 1)) -le 50 ]; do sleep 0.2; done; }"};
}

HostCommand FaultScripts::make_revert_command(const FaultType& fault_type) const {
  TemplateVariables variables = variables_;
  if (&fault_type == &clock_fault) variables["offset"] = "+0";
  std::optional<HostCommand> command = expand_user_command(fault_type.revert_key, variables);
  if (!command) {
    return {&fault_type == &partition_fault
                ? format_nft_command(delete_table_rules)
                : format_alive_function() + R"(! alive || kill -CONT "$pid")"};
  }
  if (&fault_type != &kill_fault || command->is_local()) return *command;
  // Redirects the output to a file. Otherwise ssh would wait for the server, which inherits it.
  return {format_alive_function() +
          fmt::format(R"(alive || {{ out=$(mktemp); sh -c {} >"$out" 2>&1 </dev/null; )"
                      R"(code=$?; cat "$out"; rm -f "$out"; exit $code; }})",
                      quote_shell_argument(command->script))};
}

bool FaultScripts::has_builtin_expiry(const FaultType& fault_type) const {
  return &fault_type == &partition_fault && !file_.commands.contains("partition");
}

// Cancels the previous watchdog and, if `is_armed`, starts a shell that sleeps until the deadline
// and then reverts the fault. A watchdog is found by the tag on its command line; the quotes and
// brackets keep this script from matching that tag.
HostCommand FaultScripts::make_watchdog_command(const FaultType& fault_type, bool is_armed) const {
  const HostCommand revert_command = make_revert_command(fault_type);
  std::string tag = fmt::format("{}-{}", fault_type.name, variables_.at("host_id"));
  std::erase_if(tag, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-'; });
  std::string script = fmt::format(
      "old=$(grep -ls \"faultline-und[o]-{}\" /proc/[0-9]*/cmdline | cut -d/ -f3); ", tag);
  if (is_armed) {
    script += fmt::format(
        R"(setsid sh -c {} faultline-undo"-"{} </dev/null >/dev/null 2>&1 & )",
        quote_shell_argument(fmt::format(
            R"(trap "kill \$!; exit" TERM; sleep {} & wait; trap - TERM; {})", file_.deadline / 1s,
            revert_command.is_local() ? format_command_line(revert_command.arguments)
                                      : revert_command.script)),
        tag);
  }
  return make_colocated_command(revert_command, script + "kill $old 2>/dev/null; true");
}

HostCommands FaultScripts::make_check_commands(const FaultType& fault_type) const {
  const HostCommand command = make_inject_command(fault_type);
  if (has_builtin_expiry(fault_type))
    return {{format_program_check("nft") + "; " +
             format_nft_command(format_nftables_rules(), "--check ")}};
  HostCommands checks{
      make_colocated_command(make_revert_command(fault_type), format_program_check("setsid"))};
  for (const HostCommand& host_command : {command, make_revert_command(fault_type)}) {
    if (host_command.is_local())
      checks.push_back(make_colocated_command(
          host_command, format_program_check(quote_shell_argument(host_command.arguments[0]))));
  }
  if (!file_.commands.contains(std::string(fault_type.name))) {
    checks.push_back({format_alive_function() +
                      "alive || { echo cannot find, or may not signal, the one process of "
                      "the node: see the key pid; exit 1; }; " +
                      reject_pid_1});
  }
  return checks;
}

HostCommands FaultScripts::make_inject_commands(const FaultType& fault_type) const {
  if (has_builtin_expiry(fault_type)) return {make_inject_command(fault_type)};
  return {make_watchdog_command(fault_type, true), make_inject_command(fault_type)};
}

HostCommands FaultScripts::make_renew_commands(const FaultType& fault_type) const {
  return {has_builtin_expiry(fault_type) ? make_inject_command(fault_type)
                                         : make_watchdog_command(fault_type, true)};
}

HostCommands FaultScripts::make_revert_commands(const FaultType& fault_type) const {
  if (has_builtin_expiry(fault_type)) return {make_revert_command(fault_type)};
  return {make_revert_command(fault_type), make_watchdog_command(fault_type, false)};
}

std::optional<HostCommand> FaultScripts::make_admin_command(AdminOperation verb,
                                                            bool uses_nodetool) const {
  if (auto command = expand_user_command(get_name(verb), variables_)) return command;
  if (!uses_nodetool) return std::nullopt;
  std::vector<std::string> arguments{std::string(get_name(verb))};
  if (verb == AdminOperation::repair) arguments.emplace_back("--full");
  if (verb != AdminOperation::replay_batchlog) {
    arguments.push_back(variables_.at("keyspace"));
    for (const std::string& table : split_text(variables_.at("tables"), ' '))
      arguments.push_back(table);
  }
  return make_nodetool_command(arguments);
}

HostCommand FaultScripts::make_nodetool_command(const std::vector<std::string>& arguments) const {
  return {expand_script(file_.nodetool, variables_, file_) + " " + format_command_line(arguments)};
}

std::optional<HostCommand> FaultScripts::get_user_command(std::string_view key) const {
  return expand_user_command(key, variables_);
}

}  // namespace faultline::existing
