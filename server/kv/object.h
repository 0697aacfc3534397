#pragma once

#include "base/bytes.h"
#include "topology/kv/config.h"

// Versioned objects and their merge rules. One invariant prevents lost writes: if an object's
// version vector contains a dot, that version is a sibling or was superseded by a writer that read
// it.
namespace faultline::kv {

// The `count`th write that `actor` has coordinated. Unique among the writes to one key.
struct Dot {
  std::uint64_t actor = 0;
  std::uint64_t count = 0;
  auto operator<=>(const Dot&) const = default;
};

// Each actor's highest dot, sorted by actor.
struct VersionVector {
  struct VersionVectorEntry {
    Dot dot;
    Timestamp timestamp = 0;  // of that write, for truncation
    auto operator<=>(const VersionVectorEntry&) const = default;
  };
  std::vector<VersionVectorEntry> entries;

  std::uint64_t get_count(std::uint64_t actor) const;
  bool contains_dot(const Dot& dot) const { return get_count(dot.actor) >= dot.count; }
  bool is_descendant_of(const VersionVector& other) const;
  void merge_vector(const VersionVector& other);
  bool operator==(const VersionVector&) const = default;
};

struct ObjectVersion {
  Dot dot;
  Timestamp timestamp = 0;
  bool is_deleted = false;
  std::string value;
  std::string headers;  // HTTP header lines that were stored with it
  auto operator<=>(const ObjectVersion&) const = default;
};

struct VersionedObject {
  VersionVector clock;
  std::vector<ObjectVersion> siblings;  // sorted; empty for a key that was never written

  bool is_tombstone() const;
  bool operator==(const VersionedObject&) const = default;
};

// Returns the object whose only sibling is `version`, whose writer had read `context`.
VersionedObject make_successor(VersionVector context, const ObjectVersion& version);

// Returns the coordinator's object `current` after the write of `version` with `context`.
VersionedObject apply_write(const VersionedObject& current, const VersionVector& context,
                            const ObjectVersion& version, const StoreConfig& config);

VersionedObject merge_objects(const VersionedObject& a, const VersionedObject& b,
                              VersioningScheme versioning);

// Returns `object` with only the sibling that has the highest timestamp.
VersionedObject keep_latest_sibling(VersionedObject object);

// Equal values have equal bytes. Decoding throws MalformedBytesError.
void encode_to_writer(const VersionVector& clock, ByteWriter& out);
void encode_to_writer(const ObjectVersion& version, ByteWriter& out);
std::string encode_to_bytes(const VersionVector& clock);
std::string encode_to_bytes(const VersionedObject& object);
ObjectVersion decode_version(ByteReader& in);
VersionVector decode_version_vector(std::string_view bytes);
VersionedObject decode_object(std::string_view bytes);

}  // namespace faultline::kv
