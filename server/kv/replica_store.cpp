#include "server/kv/replica_store.h"

#include <algorithm>

#include "base/contains.h"

namespace faultline::kv {
namespace {

constexpr server::MetadataNamespace object_state_space = server::MetadataNamespace::objects;

std::string make_storage_key(Address primary, const ObjectKey& name) {
  return server::write_to_bytes([&](ByteWriter& out) {
    out.write_fixed(primary);
    encode_object_key(name, out);
  });
}

}  // namespace

std::string_view ReplicaStore::find(Address primary, const ObjectKey& name) const {
  static const std::string empty_object = encode_to_bytes(VersionedObject());
  const server::MetadataMap& objects = store_.get_state(object_state_space);
  const auto found = objects.find(make_storage_key(primary, name));
  return found == objects.end() ? empty_object : found->second;
}

void ReplicaStore::merge_object(Address primary, const ObjectKey& name,
                                const VersionedObject& object, StatusCallback done) {
  VersionedObject merged_object = merge_objects(decode_object(find(primary, name)), object,
                                                buckets_.get_config(name.bucket).versioning);
  if (bug_ == Bug::merge_drops_sibling && merged_object.siblings.size() > object.siblings.size()) {
    merged_object.siblings = object.siblings;
  }
  // Stored even if unchanged, because the current object may not be durable yet.
  store_object(primary, name, merged_object, std::move(done));
}

VersionedObject ReplicaStore::apply_client_write(Address primary, const ObjectKey& name,
                                                 const VersionVector& context,
                                                 ObjectVersion version) {
  const auto [last, is_first] = last_dots_.try_emplace(make_storage_key(primary, name));
  Dot& dot = last->second;
  if (is_first) dot.actor = context_.host.get_random().next_uint64();
  const VersionedObject current = decode_object(find(primary, name));
  dot.count =
      std::max({dot.count, current.clock.get_count(dot.actor), context.get_count(dot.actor)}) + 1;
  version.dot = dot;
  VersionedObject object = apply_write(current, context, version, buckets_.get_config(name.bucket));
  store_object(primary, name, object, {});
  return object;
}

bool ReplicaStore::try_grant_dot(const ObjectKey& name, std::uint64_t count) {
  std::uint64_t& max_granted = granted_[make_storage_key(0, name)];
  if (count <= max_granted) return false;
  max_granted = count;
  return true;
}

void ReplicaStore::erase_if_unchanged(const StoredObject& stored_object) {
  if (find(stored_object.primary, stored_object.name) != stored_object.object) return;
  const std::string key = make_storage_key(stored_object.primary, stored_object.name);
  store_.erase_state(object_state_space, key, {});
  last_dots_.erase(key);
}

void ReplicaStore::for_each_object(
    const std::function<void(Address primary, const ObjectKey&, std::string_view)>& visit) const {
  for (const auto& [key, object] : store_.get_state(object_state_space)) {
    ByteReader in(key);
    const auto primary = in.read_fixed<Address>();
    visit(primary, decode_object_key(in), object);
  }
}

bool ReplicaStore::is_primary_for(const ObjectKey& name) const {
  return contains(
      peers_.get_routes().get_primaries(name.position, buckets_.get_config(name.bucket).n),
      peers_.get_local_address());
}

void ReplicaStore::store_object(Address primary, const ObjectKey& name,
                                const VersionedObject& object, StatusCallback done) {
  store_.put_state(object_state_space, make_storage_key(primary, name), encode_to_bytes(object),
                   std::move(done));
  if (primary != peers_.get_local_address())
    context_.coverage.record_hit(server::CoveragePoint::hint_stored);
  if (primary != peers_.get_local_address() || !is_primary_for(name)) on_handoff_needed();
}

}  // namespace faultline::kv
