#include "server/settings.h"

#include <array>
#include <limits>
#include <string_view>

#include "base/names.h"
#include "base/text.h"

namespace faultline::server {
namespace {

struct SettingUnit {
  std::string_view name;
  std::int64_t size;
};

constexpr auto duration_units = std::to_array<SettingUnit>({{"ms", Duration(1ms).count()},
                                                            {"s", Duration(1s).count()},
                                                            {"m", Duration(1min).count()},
                                                            {"h", Duration(1h).count()},
                                                            {"d", Duration(24h).count()}});
constexpr auto size_units =
    std::to_array<SettingUnit>({{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}});

// Cassandra accepts only an integer with a unit, so any other `text` must fail here too.
template <class Units>
std::int64_t parse_amount(std::string_view text, const Units& units) {
  const std::size_t digits = text.find_first_not_of("0123456789");
  if (digits == 0 || digits == std::string_view::npos) {
    throw InputError("expected an integer and a unit: " + join_text(get_names(units), ", "));
  }
  const std::int64_t size = find_by_name(units, "unit", text.substr(digits)).size;
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / 8 / size;
  return size * parse_integer(text.substr(0, digits), 0, most);
}

void parse_setting_value(std::string_view text, bool& value) { value = parse_boolean(text); }

void parse_setting_value(std::string_view text, Duration& value) {
  value = Duration(parse_amount(text, duration_units));
}

void parse_setting_value(std::string_view text, std::uint64_t& bytes) {
  bytes = parse_amount(text, size_units);
}

void parse_setting_value(std::string_view text, std::vector<std::string>& names) {
  std::string unquoted(text);
  std::erase_if(unquoted, [](char c) { return c == '[' || c == ']' || c == '"' || c == '\''; });
  names = split_text(unquoted, ',');
}

void parse_setting_value(std::string_view text, CommitLogSync& value) {
  struct NamedSyncMode {
    std::string_view name;
    CommitLogSync mode;
  };
  static constexpr auto modes = std::to_array<NamedSyncMode>({{"periodic", CommitLogSync::periodic},
                                                              {"batch", CommitLogSync::batch},
                                                              {"group", CommitLogSync::group}});
  value = find_by_name(modes, "mode", text).mode;
}

template <auto member>
void set_field(NodeSettings& settings, std::string_view text) {
  parse_setting_value(text, settings.*member);
}

// For periods and timeouts, where 0 would make a timer spin.
template <auto member>
void set_positive_field(NodeSettings& settings, std::string_view text) {
  parse_setting_value(text, settings.*member);
  if (settings.*member == std::decay_t<decltype(settings.*member)>{}) {
    throw InputError("expected a value above 0");
  }
}

void set_paxos_variant(NodeSettings& settings, std::string_view text) {
  struct PaxosVariant {
    std::string_view name;
    bool linearizable_reads;
  };
  static constexpr auto variants = std::to_array<PaxosVariant>(
      {{"v1", true}, {"v1_without_linearizable_reads_or_rejected_writes", false}});
  if (to_lower(text).starts_with("v2")) throw InputError("the bundled server has only Paxos v1");
  settings.paxos_linearizable_reads = find_by_name(variants, "variant", text).linearizable_reads;
}

struct SettingParser {
  std::string_view name;
  void (*apply)(NodeSettings&, std::string_view text);
};

using S = NodeSettings;

constexpr auto supported_settings = std::to_array<SettingParser>({
    {"commitlog_sync", set_field<&S::commitlog_sync>},
    {"commitlog_sync_period", set_positive_field<&S::commitlog_sync_period>},
    {"commitlog_sync_group_window", set_positive_field<&S::commitlog_sync_group_window>},
    {"commitlog_segment_size", set_positive_field<&S::commitlog_segment_size>},
    {"memtable_heap_space", set_positive_field<&S::memtable_heap_space>},
    {"batch_size_fail_threshold", set_field<&S::batch_size_fail_threshold>},
    {"tombstone_failure_threshold",
     [](S& settings, std::string_view text) {
       settings.tombstone_failure_threshold =
           parse_integer(text, 0, std::numeric_limits<std::int32_t>::max());
     }},
    {"request_timeout", set_positive_field<&S::request_timeout>},
    {"read_request_timeout", set_positive_field<&S::read_request_timeout>},
    {"range_request_timeout", set_positive_field<&S::range_request_timeout>},
    {"write_request_timeout", set_positive_field<&S::write_request_timeout>},
    {"counter_write_request_timeout", set_positive_field<&S::counter_write_request_timeout>},
    {"cas_contention_timeout", set_positive_field<&S::cas_contention_timeout>},
    {"truncate_request_timeout", set_positive_field<&S::truncate_request_timeout>},
    {"native_transport_timeout", set_positive_field<&S::native_transport_timeout>},
    {"internode_timeout", set_field<&S::internode_timeout>},
    {"cross_node_timeout", set_field<&S::internode_timeout>},
    {"phi_convict_threshold",
     [](S& settings, std::string_view text) {
       settings.phi_convict_threshold = parse_number(text, 5, 16);
     }},
    {"dynamic_snitch", set_field<&S::dynamic_snitch>},
    {"dynamic_snitch_badness_threshold",
     [](S& settings, std::string_view text) {
       settings.dynamic_snitch_badness_threshold = parse_number(text, 0, 1e6);
     }},
    {"hinted_handoff_enabled", set_field<&S::hinted_handoff_enabled>},
    {"hinted_handoff_disabled_datacenters", set_field<&S::hinted_handoff_disabled_datacenters>},
    {"max_hint_window", set_field<&S::max_hint_window>},
    {"hint_window_persistent_enabled", set_field<&S::hint_window_persistent_enabled>},
    {"hinted_handoff_throttle", set_field<&S::hinted_handoff_throttle>},
    {"hints_flush_period", set_positive_field<&S::hints_flush_period>},
    {"max_hints_size_per_host", set_field<&S::max_hints_size_per_host>},
    {"transfer_hints_on_decommission", set_field<&S::transfer_hints_on_decommission>},
    {"paxos_variant", set_paxos_variant},
    {"cassandra.skip_paxos_repair_on_topology_change",
     [](S&, std::string_view text) {
       if (!parse_boolean(text)) throw InputError("the bundled server never runs a Paxos repair");
     }},
    {"cassandra.ignore_dc", set_field<&S::ignore_dc>},
    {"cassandra.ignore_rack", set_field<&S::ignore_rack>},
});

}  // namespace

NodeSettings parse_settings(const Settings& settings) {
  NodeSettings parsed;
  for (const auto& [name, text] : settings) {
    const SettingParser& setting =
        find_by_name(supported_settings, "setting of the bundled server", name);
    try {
      setting.apply(parsed, trim_whitespace(text));
    } catch (const InputError& error) {
      throw InputError("invalid value '" + escape_control_characters(text) + "' for " + name +
                       ": " + error.what());
    }
  }
  return parsed;
}

std::vector<std::string> list_supported_settings() { return get_names(supported_settings); }

}  // namespace faultline::server
