#include <catch2/catch.hpp>

#include "base/bytes.h"
#include "cql/client.h"
#include "runtime/real/clock_file.h"
#include "runtime/real/loop.h"
#include "runtime/wait.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

// The nodes of tests/data/format1/nodes, a minute after they were killed. Later, the hint would
// have expired.
class StoredNodesFixture {
 public:
  StoredNodesFixture() {
    constexpr std::chrono::seconds kill_date(1'799'471'945);
    std::filesystem::copy(get_source_directory() / "tests/data/format1/nodes",
                          directory_.get_path(), std::filesystem::copy_options::recursive);
    ClockFile(directory_.get_path() / "clock")
        .set_offset(kill_date + 1min - std::chrono::microseconds(loop_->get_wall_clock()));
  }

  TestProcess start_node(int number) const {
    return {{get_faultline_binary(), "node", "--address", get_address(number), "--seeds",
             get_address(1), "--data", "n" + std::to_string(number), "--clock-file", "clock"},
            directory_.get_path()};
  }

  // Polls until the node returns at least `min_rows` rows at NODE_LOCAL, and returns their cells.
  std::vector<cql::Value> wait_for_cells(int number, const std::string& query,
                                         std::size_t min_rows = 0) {
    cql::Client client(*loop_, {get_address(number), 9042});
    cql::Response response;
    for (int attempt = 0; attempt < 1200; ++attempt) {
      response = wait_for_callback<cql::Response>(*loop_, [&](const auto& handler) {
        client.send_query(query, {.level = ConsistencyLevel::node_local}, handler);
      });
      if (!response.error && response.get_row_count() >= min_rows) break;
      sleep_for(*loop_, 100ms);
    }
    INFO(query << ": " << response.error.value_or(cql::Error()).message);
    REQUIRE_FALSE(response.error);
    return response.cells;
  }

 private:
  static std::string get_address(int number) { return "127.213.77." + std::to_string(number); }

  TestDirectory directory_;
  std::unique_ptr<RealLoop> loop_ = make_real_loop();
};

}  // namespace

TEST_CASE_METHOD(StoredNodesFixture,
                 "stored node data is served from SSTables, commit log and hints") {
  using RowValues = std::vector<cql::Value>;
  const std::string values = "SELECT v FROM ks.t WHERE k = 1";
  const RowValues all_values{"sstable", "commit log", "paxos", "hint"};

  const TestProcess second = start_node(2);
  CHECK(wait_for_cells(2, values) == RowValues{"sstable", "commit log", "paxos"});
  const TestProcess first = start_node(1);
  for (const int number : {1, 2}) {
    CHECK(wait_for_cells(number, values, all_values.size()) == all_values);
    CHECK(wait_for_cells(number, "SELECT n FROM ks.counts WHERE k = 1") ==
          RowValues{to_bytes(std::int64_t{7})});
    CHECK(wait_for_cells(number,
                         "SELECT s, toJson(tags), toJson(p) FROM ks.t WHERE k = 1 AND c = 1") ==
          RowValues{"static", R"(["a", "b"])", R"({"x": 1, "y": 2})"});
    CHECK(wait_for_cells(number, "SELECT c FROM ks.t WHERE k = 1 AND v = 'paxos'") ==
          RowValues{to_bytes(std::int32_t{5})});
  }
}

}  // namespace faultline::testing
