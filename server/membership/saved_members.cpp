#include "server/membership/saved_members.h"

#include <utility>

#include "server/messaging/messaging_service.h"

namespace faultline::server {

bool load_members(const Store& store, MemberTable& members) {
  const MetadataMap& saved = store.get_state(MetadataNamespace::peers);
  for (const auto& [address, entry] : saved) {
    Member& member =
        members[members.get_or_add_id(ByteReader(address).read_fixed<internode::Address>())];
    ByteReader in(entry);
    member.heartbeat_state = decode_heartbeat_state(in);
    member.state = decode_application_state(in);
  }
  return saved.contains(to_bytes(members[self].address));
}

void save_member(Store& store, const Member& member, StatusCallback done) {
  store.put_state(MetadataNamespace::peers, to_bytes(member.address),
                  write_to_bytes([&](ByteWriter& out) {
                    encode_state(member.heartbeat_state, out);
                    encode_state(member.state, out);
                  }),
                  std::move(done));
}

}  // namespace faultline::server
