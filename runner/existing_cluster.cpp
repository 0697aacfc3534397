#include "runner/existing_cluster.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/existing/cluster_lease.h"
#include "cluster/existing/table_options.h"
#include "cluster/existing/target.h"
#include "workloads/table_names.h"
#include "workloads/table_options.h"

namespace faultline {
namespace {

class ExistingClusterRecorder final : public HistoryRecorder {
 public:
  ExistingClusterRecorder(const TestConfig& config, Target& target, HistoryRecorder& output)
      : config_(config), output_(output) {
    target.set_restart_observer([this, &target](NodeId node) {
      NemesisOperation start{.name = std::string(action::start),
                             .fault = "kill",
                             .nodes = {node},
                             .text = format_node_name(node) + " restarted by its supervisor",
                             .start_time = target.get_loop().get_time()};
      record_action_start(start);
      start.end_time = start.start_time;
      start.succeeded = true;
      record_action_end(start);
    });
  }

  void record_metadata(const TestMetadata& metadata) override { pending_metadata_ = metadata; }
  void record_invocation(PendingOperation& operation) override {
    get_output().record_invocation(operation);
  }
  void record_completion(PendingOperation& operation) override {
    get_output().record_completion(operation);
  }
  void record_action_start(NemesisOperation& action) override {
    get_output(action.name != action::abort).record_action_start(action);
  }
  void record_action_end(const NemesisOperation& action) override {
    get_output().record_action_end(action);
  }
  void flush_output() override { get_output().flush_output(); }

 private:
  HistoryRecorder& get_output(bool reads_schema = true) {
    if (!pending_metadata_) return output_;
    if (reads_schema) {
      const Settings options = existing::read_table_options(*config_.cluster.existing->cluster,
                                                            config_.keyspace, config_.table_prefix);
      for (const auto& [name, value] : options) pending_metadata_->table_options[name] = value;
    }
    output_.record_metadata(*std::exchange(pending_metadata_, std::nullopt));
    return output_;
  }

  const TestConfig& config_;
  HistoryRecorder& output_;
  std::optional<TestMetadata> pending_metadata_;
};

}  // namespace

std::unique_ptr<HistoryRecorder> make_existing_cluster_recorder(const TestConfig& config,
                                                                Target& target,
                                                                HistoryRecorder& output) {
  return std::make_unique<ExistingClusterRecorder>(config, target, output);
}

std::string format_dry_run(const TestConfig& config) {
  std::string text = fmt::format("{}, faults: {}\n\n", make_test_metadata(config, 0).summary,
                                 format_fault_names(*config.effective_options.faults));
  if (config.workload->create_table == nullptr) return text + "Nothing has been changed.\n";
  const std::unique_ptr<WorkloadTable> table = config.workload->create_table();
  std::vector<std::string> schema = table->get_schema(format_table_options(config.table_options));
  for (std::string& statement : schema) statement = add_table_prefix(config, statement);
  if (config.cluster.existing)
    text += existing::ClusterLease(*config.cluster.existing, 0)
                .format_dry_run(get_created_names(schema));
  text += fmt::format("In the keyspace {}, and dropped after the run:\n  {}\n\nThe workload:\n",
                      config.keyspace, join_text(schema, "\n  "));
  for (const WorkloadStatement& statement : table->get_statements())
    text += fmt::format("  {}\n", add_table_prefix(config, statement.cql));
  for (const std::string& note : config.notes) text += '\n' + note + '\n';
  return text + "\nNothing has been changed.\n";
}

}  // namespace faultline
