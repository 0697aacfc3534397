#include "topology/kv/config.h"

#include <bit>

#include <fmt/core.h>

#include "base/names.h"
#include "base/node.h"
#include "base/text.h"

namespace faultline::kv {
namespace {

struct NamedVersioning {
  std::string_view name;
  VersioningScheme versioning;
};

// In the order of Versioning.
constexpr auto versionings = std::to_array<NamedVersioning>(
    {{"lww", VersioningScheme::lww}, {"vv", VersioningScheme::vv}, {"dvv", VersioningScheme::dvv}});

// Calls `apply` with the value of the setting `name`, if `settings` has it.
template <class Apply>
void apply_setting(const Settings& settings, const std::string& name, const Apply& apply) {
  const auto found = settings.find(name);
  if (found == settings.end()) return;
  try {
    apply(trim_whitespace(found->second));
  } catch (const InputError& error) {
    throw InputError(fmt::format("invalid value '{}' for {}: {}",
                                 escape_control_characters(found->second), name, error.what()));
  }
}

std::optional<Duration> parse_delete_mode(std::string_view text) {
  if (is_same_name(text, "keep")) return std::nullopt;
  if (is_same_name(text, "immediate")) return 0s;
  return std::chrono::milliseconds(parse_integer(text, 0, INT32_MAX));
}

std::optional<Duration> parse_period(std::string_view text) {
  if (is_same_name(text, "off")) return std::nullopt;
  const Duration period = parse_duration(text);
  if (period < 100ms) throw InputError("expected off, or at least 100ms");
  return period;
}

void parse_quorums(const Settings& settings, StoreConfig& config) {
  const auto parse_quorum_setting = [&](const std::string& name, int min, int& value) {
    apply_setting(settings, name,
                  [&](auto text) { value = parse_quorum_count(text, min, config.n); });
  };
  config.read.response_count = config.write.response_count = config.write.durable_count =
      compute_majority(config.n);
  parse_quorum_setting("r", 1, config.read.response_count);
  parse_quorum_setting("w", 1, config.write.response_count);
  if (config.flavor->has_primary_quorums) {
    parse_quorum_setting("pr", 0, config.read.primary_count);
    parse_quorum_setting("pw", 0, config.write.primary_count);
    parse_quorum_setting("dw", 0, config.write.durable_count);
    // Riak's coordinator always waits for one durable write.
    config.write.durable_count = std::max(1, config.write.durable_count);
    return;
  }
  for (const char* const name : {"pr", "pw", "dw"}) {
    if (settings.contains(name)) {
      throw InputError(
          fmt::format("{} does not support {}; only riak does", config.flavor->name, name));
    }
  }
  config.write.durable_count = config.write.response_count;
}

}  // namespace

const Flavor* parse_flavor(std::string_view name) {
  std::vector<std::string> valid_names{"cassandra"};
  if (is_same_name(name, valid_names.front())) return nullptr;
  for (const Flavor& flavor : flavors) {
    if (is_same_name(name, flavor.name)) return &flavor;
    valid_names.emplace_back(flavor.name);
  }
  throw InputError(format_unknown_name_error("flavor", name, valid_names));
}

const Flavor* find_flavor(const Settings& settings) {
  return has_flavor(settings) ? &find_by_name(flavors, "flavor", settings.at("flavor")) : nullptr;
}

StoreConfig parse_store_config(const Settings& settings) {
  const Flavor& flavor = find_by_name(flavors, "flavor", settings.at("flavor"));
  StoreConfig config{.flavor = &flavor,
                     .versioning = flavor.versioning,
                     .vclock_limit = flavor.vclock_limit,
                     .anti_entropy = flavor.anti_entropy,
                     .delete_mode = flavor.delete_mode};
  apply_setting(settings, "n", [&](auto text) { config.n = parse_integer(text, 1, max_replicas); });
  parse_quorums(settings, config);
  apply_setting(settings, "versioning", [&](auto text) {
    config.versioning = find_by_name(versionings, "versioning", text).versioning;
  });
  apply_setting(settings, "allow_mult",
                [&](auto text) { config.allow_mult = parse_boolean(text); });
  apply_setting(settings, "notfound_ok",
                [&](auto text) { config.notfound_ok = parse_boolean(text); });
  apply_setting(settings, "ring_size", [&](auto text) {
    if (!flavor.has_partitions)
      throw InputError("this flavor uses tokens instead of partitions; set num_tokens");
    config.ring_size = parse_integer(text, 8, 1024);
    if (!std::has_single_bit<unsigned>(config.ring_size)) throw InputError("expected a power of 2");
  });
  apply_setting(settings, "vclock_limit",
                [&](auto text) { config.vclock_limit = parse_integer(text, 0, 1'000'000); });
  apply_setting(settings, "anti_entropy",
                [&](auto text) { config.anti_entropy = parse_period(text); });
  apply_setting(settings, "delete_mode",
                [&](auto text) { config.delete_mode = parse_delete_mode(text); });
  return config;
}

const std::vector<std::string>& get_store_setting_names() {
  static const std::vector<std::string> names = split_text(
      "flavor n r w pr pw dw versioning allow_mult notfound_ok ring_size vclock_limit "
      "anti_entropy delete_mode",
      ' ');
  return names;
}

int parse_quorum_count(std::string_view text, int min, int n) {
  if (is_same_name(text, "one")) return 1;
  if (is_same_name(text, "quorum")) return compute_majority(n);
  if (is_same_name(text, "all")) return n;
  try {
    return static_cast<int>(parse_integer(text, min, n));
  } catch (const InputError&) {
    throw InputError(
        fmt::format("expected one, quorum, all, or an integer from {} to N ({})", min, n));
  }
}

std::string_view get_name(VersioningScheme versioning) {
  return versionings.at(static_cast<std::size_t>(versioning)).name;
}

std::string format_store_config(const StoreConfig& config) {
  std::string text = fmt::format("N {}, R {}, W {}", config.n, config.read.response_count,
                                 config.write.response_count);
  if (config.read.primary_count > 0) text += fmt::format(", PR {}", config.read.primary_count);
  if (config.write.primary_count > 0) text += fmt::format(", PW {}", config.write.primary_count);
  if (config.write.durable_count != config.write.response_count) {
    text += fmt::format(", DW {}", config.write.durable_count);
  }
  return fmt::format("{}, {}{}", text, get_name(config.versioning),
                     config.allow_mult ? "" : " without allow_mult");
}

}  // namespace faultline::kv
