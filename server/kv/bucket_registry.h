#pragma once

#include "topology/kv/config.h"

namespace faultline::kv {

// Per-bucket overrides of the node's settings. Gossip propagates them, and the last write to a
// bucket wins.
class BucketRegistry {
 public:
  // Throws InputError.
  explicit BucketRegistry(Settings defaults)
      : defaults_(std::move(defaults)), default_config_(parse_store_config(defaults_)) {}

  const StoreConfig& get_default_config() const { return default_config_; }
  const StoreConfig& get_config(const std::string& bucket) const;
  Settings get_settings(const std::string& bucket) const;

  // Empty `changes` reset `bucket` to the node's settings. Throws InputError.
  void change_settings(const std::string& bucket, const Settings& changes, Timestamp now);

  // Serializes all overrides, for gossip and for persistence across restarts.
  std::string encode_state() const;

  // Merges the result of `encode_state`. Returns whether anything changed. Throws
  // MalformedBytesError.
  bool merge_state(std::string_view remote_state);

 private:
  struct BucketEntry {
    Timestamp changed_at = 0;
    Settings settings;
    StoreConfig config;
  };

  void store_bucket(const std::string& name, Timestamp changed_at, Settings settings);

  Settings defaults_;
  StoreConfig default_config_;
  std::map<std::string, BucketEntry> buckets_;
};

}  // namespace faultline::kv
