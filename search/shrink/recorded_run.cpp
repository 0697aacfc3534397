#include "search/shrink/recorded_run.h"

#include "runner/artifacts/message_spool.h"
#include "runner/cluster_session.h"
#include "runner/run.h"

namespace faultline {

RecordedRun record_run(const TestConfig& test, const std::filesystem::path& spool_directory) {
  MessageSpool spool(spool_directory);
  ClusterSession session(test.cluster);
  // The spool recognizes only the default partition keys.
  if (test.workload->key_pattern.empty()) spool.subscribe_to(session.get_target());
  RecordedRun run{run_in_memory(test, session), session.get_last_test_faults()};
  spool.for_each_message([&](const SpooledMessage& message) {
    if (!message.key || is_reply(message.verb)) return;
    run.requests.push_back({*message.key, get_message_kind(message.verb), message.from, message.to,
                            message.send_time, message.arrival_time});
  });
  return run;
}

}  // namespace faultline
