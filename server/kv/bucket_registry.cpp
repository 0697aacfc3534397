#include "server/kv/bucket_registry.h"

#include "base/errors.h"
#include "server/kv/protocol.h"

namespace faultline::kv {

const StoreConfig& BucketRegistry::get_config(const std::string& bucket) const {
  const auto found = buckets_.find(bucket);
  return found == buckets_.end() ? default_config_ : found->second.config;
}

Settings BucketRegistry::get_settings(const std::string& bucket) const {
  const auto found = buckets_.find(bucket);
  Settings settings = found == buckets_.end() ? Settings() : found->second.settings;
  settings.insert(defaults_.begin(), defaults_.end());
  return settings;
}

void BucketRegistry::change_settings(const std::string& bucket, const Settings& changes,
                                     Timestamp now) {
  Settings settings = changes;
  if (const auto found = buckets_.find(bucket); found != buckets_.end()) {
    if (!changes.empty())
      settings.insert(found->second.settings.begin(), found->second.settings.end());
    now = std::max(now, found->second.changed_at + 1);
  }
  store_bucket(bucket, now, std::move(settings));
}

std::string BucketRegistry::encode_state() const {
  std::string bytes;
  ByteWriter out(bytes);
  for (const auto& [name, bucket] : buckets_) {
    out.write_length_prefixed(name);
    out.write_fixed(bucket.changed_at);
    out.write_length_prefixed(encode_to_bytes(bucket.settings));
  }
  return bytes;
}

bool BucketRegistry::merge_state(std::string_view remote_state) {
  bool is_new = false;
  for (ByteReader in(remote_state); !in.empty();) {
    const std::string name(in.read_length_prefixed());
    const auto changed_at = in.read_fixed<Timestamp>();
    Settings settings = decode_settings(in.read_length_prefixed());
    const auto existing = buckets_.find(name);
    if (existing != buckets_.end() &&
        std::tie(existing->second.changed_at, existing->second.settings) >=
            std::tie(changed_at, settings)) {
      continue;
    }
    try {
      store_bucket(name, changed_at, std::move(settings));
      is_new = true;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): conflicts with `defaults_`
    }
  }
  return is_new;
}

void BucketRegistry::store_bucket(const std::string& name, Timestamp changed_at,
                                  Settings settings) {
  Settings effective_settings = settings;
  effective_settings.insert(defaults_.begin(), defaults_.end());
  const StoreConfig config = parse_store_config(effective_settings);
  buckets_[name] = {changed_at, std::move(settings), config};
}

}  // namespace faultline::kv
