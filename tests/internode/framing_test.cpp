#include "internode/framing.h"

#include <vector>

#include <catch2/catch.hpp>

#include "base/bytes.h"
#include "base/random.h"

namespace faultline::internode {
namespace {

std::string encode_frames(const Message& message) {
  std::string encoded;
  std::string frames;
  encode_message(message, encoded);
  write_frames(encoded, frames);
  return frames;
}

TEST_CASE("messages of any size are reassembled from chunks of any size") {
  Random random(1);
  std::vector<std::string> sent;
  std::string wire;
  for (const std::size_t size :
       {0, 1, 200, 131'050, 131'058, 131'059, 131'060, 131'071, 400'000, 7}) {
    sent.emplace_back(size, static_cast<char>('a' + sent.size()));
    wire += encode_frames({.id = sent.size(), .verb = Verb::read_reply, .payload = sent.back()});
  }
  for (const std::uint64_t max_chunk_size : {5, 70'000, 10'000'000}) {
    std::vector<std::string> received;
    MessageSplitter splitter;
    for (std::string_view remaining = wire; !remaining.empty();) {
      const std::string_view chunk = remaining.substr(0, 1 + random.next_below(max_chunk_size));
      splitter.feed_bytes(chunk, [&](const MessageView& message) {
        received.emplace_back(message.payload);
        CHECK(message.id == received.size());
        CHECK(message.verb == Verb::read_reply);
      });
      remaining.remove_prefix(chunk.size());
    }
    CHECK((received == sent));
  }
}

TEST_CASE("a flipped bit in a frame or a handshake is detected") {
  const std::string frame = encode_frames({.payload = "payload"});
  for (std::size_t offset = 0; offset < frame.size(); ++offset) {
    std::string damaged = frame;
    damaged[offset] ^= 4;
    CHECK_THROWS_AS(MessageSplitter().feed_bytes(damaged, [](const MessageView&) {}),
                    MalformedBytesError);
  }
  std::string handshake = encode_handshake(parse_address("127.1.2.3"));
  CHECK(format_address(read_handshake(handshake)->from) == "127.1.2.3");
  CHECK_FALSE(read_handshake(handshake.substr(0, handshake.size() - 1)));
  handshake[10] ^= 1;
  CHECK_THROWS_AS(read_handshake(handshake), MalformedBytesError);
}

}  // namespace
}  // namespace faultline::internode
