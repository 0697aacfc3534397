#include "history/jepsen/export.h"

#include <algorithm>
#include <iterator>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text.h"
#include "history/items.h"
#include "history/jepsen/value.h"

namespace faultline::jepsen {
namespace {

class EdnExporter {
 public:
  explicit EdnExporter(const faultline::History& run)
      : run_(run),
        is_set_workload_(run.setup.workload == "set"),
        is_transactional_(run.setup.workload == "list-append") {}

  std::string format_history() {
    struct ExportEntry {
      Index index;
      const faultline::Operation* op;
      const NemesisOperation* action;
    };
    std::vector<ExportEntry> lines;
    for (const faultline::Operation& op : run_.operations) {
      if (op.level == ConsistencyLevel::node_local) continue;  // a replica read, not a client read
      lines.push_back({op.index, &op, nullptr});
      if (op.end_index != no_index) lines.push_back({op.end_index, &op, nullptr});
    }
    for (const NemesisOperation& action : run_.actions)
      lines.push_back({action.index, nullptr, &action});
    std::ranges::sort(lines, {}, &ExportEntry::index);
    for (const ExportEntry& line : lines) {
      if (line.op != nullptr) {
        write_event(*line.op, line.index != line.op->index);
      } else {
        write_event(*line.action);
      }
    }
    return std::move(text_);
  }

 private:
  // Jepsen's tools require indexes without gaps.
  void begin_line(Time time, std::string_view type) {
    fmt::format_to(std::back_inserter(text_), "{{:index {}, :time {}, :type :{}", line_count_++,
                   time.count(), type);
  }

  std::string quote_edn_string(std::string_view text) {
    return values_.format_value(values_.add_text(Value::EdnType::string, text));
  }

  void write_event(const NemesisOperation& action) {
    begin_line(action.start_time, "info");
    const std::string detail = action.text.empty() ? format_node_list(action.nodes) : action.text;
    text_ += fmt::format(", :process :nemesis, :f :{}, :value {}}}\n", action.name,
                         quote_edn_string(detail));
  }

  std::string format_value(const faultline::Operation& op, bool has_ended) const {
    const bool has_result = op.is_read() && has_ended && op.is_ok();
    const ItemSpan list = has_result ? run_.get_results(op) : run_.get_arguments(op);
    if (has_result && is_set_workload_) return fmt::format("#{{{}}}", fmt::join(list, " "));
    if (!list.empty()) {
      // The only strings in a list are list tags, which become EDN keywords.
      return absl::StrReplaceAll(format_items(list),
                                 {{"[\"", "[:"}, {"\"", ""}, {",", " "}, {"null", "nil"}});
    }
    const bool is_blank = op.function == OperationFunction::remove || (op.is_read() && !has_result);
    return is_blank || op.value == no_value ? "nil" : std::to_string(op.value);
  }

  void write_event(const faultline::Operation& op, bool has_ended) {
    begin_line(has_ended ? op.completion_time : op.invocation_time,
               has_ended ? get_name(op.outcome) : "invoke");
    const std::string_view function =
        get_name(op.function == OperationFunction::remove ? OperationFunction::write : op.function);
    const std::string value = format_value(op, has_ended);
    // A transaction's steps name their own keys.
    fmt::format_to(std::back_inserter(text_),
                   ", :process {}, :f :{}, :value {}, :node \"n{}\", :level :{}", op.process,
                   is_transactional_ ? "txn" : function,
                   is_transactional_ ? value : fmt::format("[{} {}]", op.key, value), op.node + 1,
                   to_lower(get_name(op.level)));
    if (has_ended && op.error != 0) text_ += ", :error " + quote_edn_string(run_.get_error(op));
    text_ += "}\n";
  }

  const faultline::History& run_;
  bool is_set_workload_;
  bool is_transactional_;
  ValueStore values_;
  std::string text_;
  std::uint64_t line_count_ = 0;
};

}  // namespace

std::string export_edn(const faultline::History& run) { return EdnExporter(run).format_history(); }

}  // namespace faultline::jepsen
