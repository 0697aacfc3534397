#include "server/settings.h"

#include <catch2/catch.hpp>

#include "server/node.h"

namespace faultline::server {

TEST_CASE("settings are read in Cassandra's units") {
  const NodeSettings settings =
      parse_settings({{"max_hint_window", "90m"},
                      {"hinted_handoff_throttle", "64KiB"},
                      {"commitlog_sync", "BATCH"},
                      {"hinted_handoff_enabled", "False"},
                      {"hinted_handoff_disabled_datacenters", "[\"eu\", us]"}});
  CHECK(settings.max_hint_window == 90min);
  CHECK(settings.hinted_handoff_throttle == 65'536);
  CHECK(settings.commitlog_sync == CommitLogSync::batch);
  CHECK_FALSE(settings.hinted_handoff_enabled);
  CHECK(settings.hinted_handoff_disabled_datacenters == std::vector<std::string>{"eu", "us"});
  CHECK(settings.write_request_timeout == 2s);
}

TEST_CASE("unknown, invalid and unsupported settings are rejected with their name") {
  using Catch::Contains;
  CHECK_THROWS_WITH(validate_settings({{"max_hint_windw", "1h"}}, ""),
                    Contains("'max_hint_window'"));
  CHECK_THROWS_WITH(validate_settings({{"max_hint_window", "60"}}, ""), Contains("a unit"));
  CHECK_THROWS_WITH(validate_settings({{"max_hint_window", "1.5h"}}, ""),
                    Contains("max_hint_window"));
  CHECK_THROWS_WITH(validate_settings({{"max_hint_window", "999999999999d"}}, ""),
                    Contains("invalid value"));
  CHECK_THROWS_WITH(validate_settings({{"hints_flush_period", "0s"}}, ""), Contains("above 0"));
  CHECK_THROWS_WITH(validate_settings({{"paxos_variant", "v2"}}, ""), Contains("only Paxos v1"));
  CHECK_THROWS_WITH(validate_settings({}, "quorum-of-by-one"), Contains("'quorum-off-by-one'"));
}

}  // namespace faultline::server
