#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/target.h"
#include "runner/cluster_session.h"
#include "scenario_engine/script/script.h"
#include "tests/support/paths.h"

namespace faultline::differential {

using StepList = std::vector<scenario::Step>;

struct ResponseMismatch {
  std::size_t step = 0;
  cql::Response cassandra;
  std::string description;
};

// Runs the same steps on one bundled server node and one Cassandra node, and compares the
// responses.
class DifferentialRunner {
 public:
  // Runs `steps` in a new keyspace. Continues after a SELECT that differs, since it changes no
  // state.
  std::vector<ResponseMismatch> run_steps(const StepList& steps);
  // Returns a TOML scenario with a minimal subset of `steps` that still reproduces `difference`.
  // Its last step expects Cassandra's response.
  std::string shrink_steps(const StepList& steps, ResponseMismatch difference);

  std::size_t statement_count = 0;
  std::size_t rejected_count = 0;         // by both servers
  std::size_t internal_error_count = 0;   // in Cassandra; these are not compared
  std::size_t nonempty_result_count = 0;  // identical on both servers

 private:
  struct ServerUnderTest {
    explicit ServerUnderTest(const std::string& name);
    // Executes `step`, and concatenates all pages of the response.
    cql::Response execute_step(const scenario::Step& step, const std::string& keyspace) const;

    testing::TestDirectory logs;
    ClusterSession session;
    Target* target = &session.get_target();
    std::unique_ptr<cql::Client> client;
  };

  ServerUnderTest bundled_{"sim"};
  ServerUnderTest cassandra_{"cassandra"};
  int keyspace_count_ = 0;
};

}  // namespace faultline::differential
