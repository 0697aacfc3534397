// Builds the data that the scripts in web/ render. Times are integer microseconds, except in the
// result and the traces, which keep the format of their files.
#include "reports/run/report.h"

#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "history/result_json.h"
#include "reports/html/page.h"
#include "reports/run/excerpt.h"
#include "reports/run/fault_spans.h"
#include "reports/run/time_series.h"
#include "reports/run/trace_explanation.h"
#include "reports/terminal.h"

namespace faultline {

std::span<const EmbeddedFile> get_run_page_files();

namespace {

using Json = nlohmann::json;

Json serialize_value(const std::optional<std::int64_t>& witness_index) {
  return witness_index ? Json(*witness_index) : Json();
}

Json serialize_value(const FaultSpan& span) {
  return {{"kind", span.kind},
          {"text", span.text},
          {"from", to_micros(span.from)},
          {"to", to_micros(span.to)},
          {"error", span.error}};
}

Json serialize_value(const DurationSample& occurrence) {
  return Json::array({to_micros(occurrence.time), to_micros(occurrence.duration)});
}

// In the order of `operationFields` in web/model.js.
Json serialize_value(const ExcerptOperation& op) {
  return Json::array({op.index, op.line, op.begin, serialize_value(op.end), op.process, op.node,
                      op.function, op.key, op.argument, op.result, op.level, op.outcome, op.error,
                      serialize_value(op.timestamp), op.is_final ? 1 : 0});
}

template <class Item>
Json serialize_value(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(serialize_value(item));
  return list;
}

Json serialize_value(const HistoryExcerpt& excerpt) {
  return {{"total", excerpt.total_count},
          {"timed", excerpt.is_timed},
          {"rows", serialize_value(excerpt.operations)}};
}

Json serialize_value(const TimeSeries& series) {
  return {{"start", to_micros(series.start)},
          {"step", to_micros(series.step)},
          {"ok", series.ok},
          {"fail", series.fail},
          {"info", series.info},
          {"median", serialize_value(series.median)},
          {"p99", serialize_value(series.p99)},
          {"longest", serialize_value(series.max_latency)},
          {"availability", serialize_value(series.availability)},
          {"clocks", serialize_value(series.clock_offsets)}};
}

Json serialize_metadata(const History& history) {
  const TestMetadata& setup = history.setup;
  const Layout* layout = &setup.layout;

  for (const NemesisOperation& action : history.actions) {
    if (!action.layout.empty()) layout = &action.layout;
  }
  Json nodes = Json::object();
  for (const NodeInfo& node : *layout) {
    const std::string name = format_node_name(nodes.size());
    nodes[name] = {{"dc", node.dc}, {"rack", node.rack}};
  }
  return {{"nodes", nodes},
          {"replication", setup.replication},
          {"settings", setup.settings},
          {"tableOptions", setup.table_options},
          {"clients", setup.concurrency},
          {"serverTimestamps", setup.server_timestamps},
          {"epoch", setup.epoch}};
}

Json serialize_value(const std::vector<MessageTrace>& traces) {
  return Json::parse(to_json(traces))["traces"];
}

void add_history(const Result& result, const ReportInputs& inputs, Json& data) {
  const History& history = *inputs.history;
  const std::vector<FaultSpan> spans = compute_fault_spans(history);
  data["setup"] = serialize_metadata(history);
  data["faults"] = serialize_value(merge_fault_spans(spans));
  data["operations"] = serialize_value(make_excerpt(history, result));
  if (!history.operations.empty() && !history.operations.front().is_final) {
    data["series"] = serialize_value(compute_time_series(history));
  }

  for (std::size_t index = 0; const MessageTrace& trace : inputs.traces) {
    data["traces"][index++]["explanation"] = explain_trace(trace, history);
  }
  for (std::size_t index = 0; const Anomaly& anomaly : result.anomalies) {
    Json& anomaly_json = data["result"]["anomalies"][index++];
    anomaly_json["sample"] = serialize_value(anomaly.sample);
    for (std::size_t witness_index = 0; const Witness& witness : anomaly.witnesses) {
      std::vector<const Operation*> ops;
      for (const std::uint64_t index : witness.ops) ops.push_back(history.find_operation(index));
      std::erase(ops, nullptr);
      anomaly_json["witnesses"][witness_index++]["faults"] =
          serialize_value(find_overlapping_spans(spans, ops));
    }
  }
}

void add_scenarios(const Result& suite, const ReportInputs& inputs, Json& data) {
  for (std::size_t index = 0; index < suite.get_scenarios().size(); ++index) {
    const std::filesystem::path report = suite.get_scenarios()[index].report;
    if (!report.empty())
      data["result"]["scenarios"][index]["link"] = report.lexically_relative(suite.store).string();
  }
  for (const auto& [index, traces] : inputs.scenario_traces) {
    data["result"]["scenarios"][index]["traces"] = serialize_value(traces);
  }
}

}  // namespace

std::string render_run_report(const Result& result, const ReportInputs& inputs) {
  Json data = {{"result", Json::parse(to_json(result))},
               {"traces", serialize_value(inputs.traces)}};
  if (inputs.history != nullptr) add_history(result, inputs, data);
  if (inputs.imported) data["operations"] = serialize_value(*inputs.imported);
  add_scenarios(result, inputs, data);
  // The scripts replace the body. Some CI servers forbid scripts in artifacts.
  return render_page(
      {.title = fmt::format("{}: {}", get_name(result.verdict), result.name),
       .body = fmt::format("<pre>{}</pre><p>The rest of this report needs scripts: download "
                           "it, and open it in a browser.</p>",
                           escape_html(format_terminal_summary(result))),
       .data = data.dump(-1, ' ', false, Json::error_handler_t::replace),
       .files = get_run_page_files()});
}

}  // namespace faultline
