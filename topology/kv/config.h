#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/node.h"
#include "base/time.h"

// The key-value flavors: Dynamo, Riak and Voldemort.
namespace faultline::kv {

enum class VersioningScheme : std::uint8_t {
  lww,  // last write wins, by timestamp
  vv,   // one version vector for all of a key's siblings
  dvv,  // a version vector, and a dot for each sibling
};

// Which node substitutes for an unreachable primary.
enum class FallbackPolicy : std::uint8_t {
  none,
  next_host,       // the next host that is not a replica yet
  next_partition,  // its owner, so one host may hold several replicas
};

// The design choices of one store. Other code branches on these fields, never on `name`.
struct Flavor {
  std::string_view name;
  VersioningScheme versioning = VersioningScheme::vv;
  FallbackPolicy fallback = FallbackPolicy::none;
  bool has_partitions = false;  // equal-sized partitions instead of tokens
  bool spreads_over_datacenters = false;
  bool has_primary_quorums = false;
  bool client_coordinates = false;
  bool uses_http = false;
  // Defaults of the settings.
  int vclock_limit = 0;
  std::optional<Duration> anti_entropy;
  std::optional<Duration> delete_mode;
};

inline constexpr auto flavors = std::to_array<Flavor>({
    {.name = "dynamo",
     .fallback = FallbackPolicy::next_host,
     .spreads_over_datacenters = true,
     .vclock_limit = 10,
     .anti_entropy = 10s},
    {.name = "riak",
     .versioning = VersioningScheme::dvv,
     .fallback = FallbackPolicy::next_partition,
     .has_partitions = true,
     .has_primary_quorums = true,
     .uses_http = true,
     .vclock_limit = 50,
     .anti_entropy = 10s,
     .delete_mode = 3s},
    {.name = "voldemort", .has_partitions = true, .client_coordinates = true},
});

// Returns nullptr for `cassandra`. Throws InputError.
const Flavor* parse_flavor(std::string_view name);

// The responses that a request waits for: in total, from primaries, and after a durable write.
struct Quorum {
  int response_count = 1;
  int primary_count = 0;
  int durable_count = 0;

  int get_required_count() const {
    return std::max({response_count, primary_count, durable_count});
  }
};

inline constexpr int max_replicas = 100;

// A flavor with its settings.
struct StoreConfig {
  const Flavor* flavor = nullptr;
  int n = 3;
  Quorum read;
  Quorum write;
  VersioningScheme versioning = VersioningScheme::vv;
  bool allow_mult = true;
  bool notfound_ok = true;
  int ring_size = 64;
  int vclock_limit = 0;                  // 0 for no limit
  std::optional<Duration> anti_entropy;  // the interval between exchanges
  std::optional<Duration> delete_mode;   // the delay before a tombstone is reaped

  bool should_keep_siblings() const { return allow_mult && versioning != VersioningScheme::lww; }
};

// Whether `settings` selects a key-value flavor.
inline bool has_flavor(const Settings& settings) { return settings.contains("flavor"); }

// Returns nullptr if `settings` has no `flavor`. Throws InputError.
const Flavor* find_flavor(const Settings& settings);

// Parses the settings that `get_store_setting_names` lists, and ignores others. Throws InputError.
StoreConfig parse_store_config(const Settings& settings);
const std::vector<std::string>& get_store_setting_names();

// Parses `one`, `quorum`, `all`, or a number from `min` to `n`. Throws InputError.
int parse_quorum_count(std::string_view text, int min, int n);

std::string_view get_name(VersioningScheme versioning);

// Returns text such as `N 3, R 2, W 2, PR 2, PW 2, dvv`.
std::string format_store_config(const StoreConfig& config);

}  // namespace faultline::kv
