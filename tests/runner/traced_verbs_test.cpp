#include "history/traced_verbs.h"

#include <catch2/catch.hpp>

#include "internode/verb.h"

namespace faultline {

TEST_CASE("the verbs that reports interpret have the names that traces record") {
  using internode::Verb;
  CHECK(get_name(Verb::write) == traced_verb::write);
  CHECK(get_name(Verb::write_ack) == traced_verb::write_ack);
  CHECK(get_name(Verb::hint) == traced_verb::hint);
  CHECK(get_name(Verb::hint_ack) == traced_verb::hint_ack);
  CHECK(get_name(Verb::read_repair) == traced_verb::read_repair);
  CHECK(get_name(Verb::read_repair_ack) == traced_verb::read_repair_ack);
}

}  // namespace faultline
