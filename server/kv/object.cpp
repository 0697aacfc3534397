#include "server/kv/object.h"

#include <algorithm>
#include <iterator>

#include "server/data/lists.h"

namespace faultline::kv {
namespace {

using server::read_list;
using server::write_list;

constexpr std::uint8_t object_format = 1;

bool is_earlier(const ObjectVersion& a, const ObjectVersion& b) {
  return std::tie(a.timestamp, a) < std::tie(b.timestamp, b);
}

// Removes the oldest entries until `limit` remain. The entry of a sibling's actor is kept, or
// another replica could appear to descend from this object without having seen that sibling.
void truncate_version_vector(VersionedObject& object, std::size_t limit) {
  std::vector<VersionVector::VersionVectorEntry>& entries = object.clock.entries;
  while (entries.size() > limit) {
    auto oldest = entries.end();
    for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
      const bool is_needed = std::ranges::any_of(
          object.siblings,
          [&](const ObjectVersion& sibling) { return sibling.dot.actor == entry->dot.actor; });
      if (!is_needed && (oldest == entries.end() || entry->timestamp < oldest->timestamp))
        oldest = entry;
    }
    if (oldest == entries.end()) return;
    entries.erase(oldest);
  }
}

Dot decode_dot(ByteReader& in) { return {in.read_fixed<std::uint64_t>(), in.read_vint()}; }

void encode_to_writer(const Dot& dot, ByteWriter& out) {
  out.write_fixed(dot.actor);
  out.write_vint(dot.count);
}

}  // namespace

std::uint64_t VersionVector::get_count(std::uint64_t actor) const {
  const auto found = std::ranges::lower_bound(entries, Dot{actor, 0}, {}, &VersionVectorEntry::dot);
  return found != entries.end() && found->dot.actor == actor ? found->dot.count : 0;
}

bool VersionVector::is_descendant_of(const VersionVector& other) const {
  return std::ranges::all_of(
      other.entries, [&](const VersionVectorEntry& entry) { return contains_dot(entry.dot); });
}

void VersionVector::merge_vector(const VersionVector& other) {
  for (const VersionVectorEntry& entry : other.entries) {
    const auto existing =
        std::ranges::lower_bound(entries, Dot{entry.dot.actor, 0}, {}, &VersionVectorEntry::dot);
    if (existing == entries.end() || existing->dot.actor != entry.dot.actor) {
      entries.insert(existing, entry);
    } else {
      *existing = std::max(*existing, entry);
    }
  }
}

bool VersionedObject::is_tombstone() const {
  return !siblings.empty() && std::ranges::all_of(siblings, &ObjectVersion::is_deleted);
}

VersionedObject make_successor(VersionVector context, const ObjectVersion& version) {
  context.merge_vector({{{version.dot, version.timestamp}}});
  return {std::move(context), {version}};
}

VersionedObject apply_write(const VersionedObject& current, const VersionVector& context,
                            const ObjectVersion& version, const StoreConfig& config) {
  if (config.versioning == VersioningScheme::lww) {
    return merge_objects(current, make_successor({}, version), VersioningScheme::lww);
  }
  VersionedObject object = make_successor(context, version);
  object.clock.merge_vector(current.clock);
  const bool is_dotted = config.versioning == VersioningScheme::dvv;
  // Without dots, it is unknown which siblings a writer with an older context had read.
  const bool has_seen_all_siblings = context.is_descendant_of(current.clock);
  for (const ObjectVersion& sibling : current.siblings) {
    if (!(is_dotted ? context.contains_dot(sibling.dot) : has_seen_all_siblings))
      object.siblings.push_back(sibling);
  }
  std::ranges::sort(object.siblings);
  if (!is_dotted && config.vclock_limit > 0) truncate_version_vector(object, config.vclock_limit);
  return object;
}

VersionedObject merge_objects(const VersionedObject& a, const VersionedObject& b,
                              VersioningScheme versioning) {
  if (a.siblings.empty() || b.siblings.empty()) return a.siblings.empty() ? b : a;
  if (versioning == VersioningScheme::lww) {
    const auto get_latest_sibling = [](const VersionedObject& object) -> const ObjectVersion& {
      return *std::ranges::max_element(object.siblings, is_earlier);
    };
    return make_successor({}, std::max(get_latest_sibling(a), get_latest_sibling(b), is_earlier));
  }
  const bool a_descends = a.clock.is_descendant_of(b.clock);
  if (versioning == VersioningScheme::vv && a_descends != b.clock.is_descendant_of(a.clock)) {
    return a_descends ? a : b;
  }
  VersionedObject result{a.clock};
  result.clock.merge_vector(b.clock);
  std::ranges::set_union(a.siblings, b.siblings, std::back_inserter(result.siblings));
  if (versioning == VersioningScheme::vv) return result;
  const auto has_replaced = [](const VersionedObject& object, const ObjectVersion& version) {
    return object.clock.contains_dot(version.dot) &&
           !std::ranges::binary_search(object.siblings, version);
  };
  std::erase_if(result.siblings, [&](const ObjectVersion& version) {
    return has_replaced(a, version) || has_replaced(b, version);
  });
  return result;
}

VersionedObject keep_latest_sibling(VersionedObject object) {
  if (object.siblings.size() > 1) object.siblings = {std::ranges::max(object.siblings, is_earlier)};
  return object;
}

void encode_to_writer(const VersionVector& clock, ByteWriter& out) {
  write_list(out, clock.entries, [&](const VersionVector::VersionVectorEntry& entry) {
    encode_to_writer(entry.dot, out);
    out.write_fixed(entry.timestamp);
  });
}

void encode_to_writer(const ObjectVersion& version, ByteWriter& out) {
  encode_to_writer(version.dot, out);
  out.write_fixed(version.timestamp);
  server::write_flag(out, version.is_deleted);
  out.write_length_prefixed(version.value);
  out.write_length_prefixed(version.headers);
}

std::string encode_to_bytes(const VersionVector& clock) {
  std::string bytes;
  ByteWriter out(bytes);
  encode_to_writer(clock, out);
  return bytes;
}

std::string encode_to_bytes(const VersionedObject& object) {
  std::string bytes;
  ByteWriter out(bytes);
  out.write_fixed(object_format);
  out.write_length_prefixed(encode_to_bytes(object.clock));
  write_list(out, object.siblings,
             [&](const ObjectVersion& version) { encode_to_writer(version, out); });
  return bytes;
}

ObjectVersion decode_version(ByteReader& in) {
  return {decode_dot(in), in.read_fixed<Timestamp>(), server::read_flag(in), server::read_text(in),
          server::read_text(in)};
}

// Clients send version vectors back as contexts, so `bytes` is fully validated.
VersionVector decode_version_vector(std::string_view bytes) {
  if (bytes.empty()) return {};
  ByteReader in(bytes);
  VersionVector clock{read_list(in, [&] {
    return VersionVector::VersionVectorEntry{decode_dot(in), in.read_fixed<Timestamp>()};
  })};
  const auto get_actor = [](const VersionVector::VersionVectorEntry& entry) {
    return entry.dot.actor;
  };
  const auto is_out_of_range = [](const VersionVector::VersionVectorEntry& entry) {
    return entry.dot.count > INT64_MAX;
  };
  if (!in.empty() || std::ranges::any_of(clock.entries, is_out_of_range) ||
      std::ranges::adjacent_find(clock.entries, std::greater_equal(), get_actor) !=
          clock.entries.end()) {
    throw MalformedBytesError("invalid version vector");
  }
  return clock;
}

VersionedObject decode_object(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.read_fixed<std::uint8_t>() != object_format)
    throw MalformedBytesError("unknown object format");
  return {decode_version_vector(in.read_length_prefixed()),
          read_list(in, [&] { return decode_version(in); })};
}

}  // namespace faultline::kv
