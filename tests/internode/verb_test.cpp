#include "internode/verb.h"

#include <catch2/catch.hpp>

#include "base/errors.h"

namespace faultline::internode {

TEST_CASE("verbs fall into the kinds that scenarios name") {
  const auto get_kind_name = [](int number) {
    return get_name(get_message_kind(static_cast<Verb>(number)));
  };
  CHECK(get_kind_name(0) == "write");
  CHECK(get_kind_name(60) == "write-ack");
  CHECK(get_kind_name(9) == "read");
  CHECK(get_kind_name(69) == "read-reply");
  CHECK(get_kind_name(91) == "gossip");
  CHECK(get_kind_name(43) == "paxos-commit");
  CHECK(get_kind_name(6) == "other");
  CHECK(get_kind_name(16383) == "other");
  CHECK(parse_message_kind("Paxos_Propose") == MessageKind::paxos_propose);
  CHECK_THROWS_WITH(parse_message_kind("hnt"), Catch::Contains("'hint'"));
}

TEST_CASE("request verbs map to their reply verbs") {
  CHECK(get_reply_verb(Verb::write) == Verb::write_ack);
  CHECK(get_reply_verb(Verb::gossip_syn) == Verb::gossip_syn);
  CHECK(is_reply(Verb::failure));
  CHECK(is_reply(Verb::write_ack));
  CHECK_FALSE(is_reply(Verb::write));
  CHECK_FALSE(is_reply(static_cast<Verb>(117)));
}

}  // namespace faultline::internode
