#pragma once

#include "server/kv/bucket_registry.h"
#include "server/kv/peer_directory.h"
#include "server/storage/store.h"

namespace faultline::kv {

// One node's replica of an object, stored as the primary or as a fallback for `primary`.
struct StoredObject {
  Address primary = 0;
  ObjectKey name;
  std::string object;  // encoded
};

// The objects on one node. A change is visible immediately. `done`, which may be empty, is called
// when the commit log allows an acknowledgment.
class ReplicaStore {
 public:
  ReplicaStore(server::ServerContext& context, server::Store& store, const BucketRegistry& buckets,
               const PeerDirectory& peers, Bug bug)
      : context_(context), store_(store), buckets_(buckets), peers_(peers), bug_(bug) {}

  // Returns the encoded object, or an encoded object without siblings if there is none.
  std::string_view find(Address primary, const ObjectKey& name) const;

  void merge_object(Address primary, const ObjectKey& name, const VersionedObject& object,
                    StatusCallback done);

  // Assigns a dot to `version`, stores it, and returns the object for the other replicas to merge.
  VersionedObject apply_client_write(Address primary, const ObjectKey& name,
                                     const VersionVector& context, ObjectVersion version);

  // For a client-assigned dot: records `count` and returns true if it exceeds every count that this
  // node has granted for the key.
  bool try_grant_dot(const ObjectKey& name, std::uint64_t count);

  // Does nothing if the current object differs from `stored_object`.
  void erase_if_unchanged(const StoredObject& stored_object);

  void for_each_object(
      const std::function<void(Address primary, const ObjectKey&, std::string_view)>& visit) const;

  // Whether this node is a primary for the key.
  bool is_primary_for(const ObjectKey& name) const;

  // Called for each change to an object that belongs on another node.
  Task on_handoff_needed;

 private:
  void store_object(Address primary, const ObjectKey& name, const VersionedObject& object,
                    StatusCallback done);

  server::ServerContext& context_;
  server::Store& store_;
  const BucketRegistry& buckets_;
  const PeerDirectory& peers_;
  Bug bug_;
  // The last dot assigned for each object. A dot implies all earlier dots of its actor, which an
  // object that was erased or rolled back by a crash no longer has, so its next write uses a new
  // actor.
  std::map<std::string, Dot> last_dots_;
  std::map<std::string, std::uint64_t> granted_;
};

}  // namespace faultline::kv
