#include <nlohmann/json.hpp>

#include "reports/html/page.h"
#include "reports/matrix/report.h"

namespace faultline {

std::span<const EmbeddedFile> get_matrix_page_files();

namespace {

using Json = nlohmann::ordered_json;
using Report = MatrixReport;

double to_millis(Duration duration) { return static_cast<double>(to_micros(duration)) / 1000; }

template <class Value>
Json serialize_optional(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json serialize_cause(const std::string& cause) { return cause.empty() ? Json() : Json(cause); }

Json serialize_rate(const Report::SampleRatio& rate) {
  return {{"count", rate.count}, {"of", rate.total}};
}

Json serialize_level(const Report::LevelStatistics& statistics) {
  Json outages;
  for (const Report::Outage& outage : statistics.outages) {
    outages[outage.scope] = {
        {"survives", outage.unavailable_fraction == 0},
        {"share_lost", outage.unavailable_fraction},
        {"success_rate", outage.success_rate ? Json(outage.success_rate->get_fraction()) : Json()},
        {"operations", outage.success_rate ? outage.success_rate->total : 0}};
  }
  return {{"level", statistics.name},
          {"same_as", statistics.canonical_name},
          {"replies", statistics.reply_count},
          {"crosses_wan", statistics.crosses_wan},
          {"availability", statistics.availability},
          {"failures_survived", statistics.tolerated_failure_count},
          {"outages", outages},
          {"p50_ms", to_millis(statistics.p50)},
          {"p99_ms", to_millis(statistics.p99)},
          {"slow_chance", serialize_optional(statistics.slow_probability)}};
}

void add_measurements(Json& json, const Report::Cell& cell) {
  json["reads"] = cell.read_count;
  if (cell.workload_run) json["failed"] = cell.workload_run->failed_fraction;
  json["anomalies"] = json["staleness"] = Json::array();
  for (const Report::Anomaly& anomaly : cell.anomalies) {
    json["anomalies"].push_back(
        {{"name", anomaly.name},
         {"allowed", anomaly.allowed},
         {"cause", serialize_cause(anomaly.cause)},
         {"count", anomaly.count},
         {"count_healthy", cell.workload_run ? Json() : Json(anomaly.healthy_count)},
         {"rate", Report::SampleRatio{anomaly.count, cell.read_count}.get_fraction()},
         {"witness", anomaly.witness}});
  }
  for (const Report::GuaranteeResult& guarantee : cell.guarantees) {
    json["promises"][guarantee.anomaly] = {{"guaranteed", guarantee.guaranteed},
                                           {"seen", serialize_rate(guarantee.observed)},
                                           {"text", format_guarantee(guarantee)}};
  }
  for (const Report::StalenessSample& point : cell.staleness) {
    json["staleness"].push_back({{"after_ms", to_millis(point.delay)},
                                 {"same_dc", serialize_rate(point.same_dc)},
                                 {"other_dc", serialize_rate(point.other_dc)}});
  }
}

Json serialize_cell(const Report& report, const Report::Cell& cell) {
  const Report::LevelStatistics& write = report.get_write(cell);
  const Report::LevelStatistics& read = report.get_read(cell);
  Json json{
      {"write", write.name},
      {"read", read.name},
      {"flags", cell.flags},
      {"stale_reads_by", serialize_cause(cell.stale_read_cause)},
      {"overlap", cell.get_min_overlap()},
      {"overlap_within_dc", cell.overlap_within_dc},
      {"overlap_across_dcs", serialize_optional(cell.overlap_across_dcs)},
      {"worst_stale_chance", cell.max_stale_probability},
      {"write_availability", write.availability},
      {"read_availability", read.availability},
      {"failures_survived", std::min(write.tolerated_failure_count, read.tolerated_failure_count)},
      {"write_p50_ms", to_millis(cell.workload_run ? cell.workload_run->write_p50 : write.p50)},
      {"read_p50_ms", to_millis(cell.workload_run ? cell.workload_run->read_p50 : read.p50)},
      {"latency_ms", to_millis(cell.latency)},
      {"unmet", cell.unmet_requirements}};
  for (std::size_t i = 0; i < write.outages.size(); ++i) {
    json["survives"][write.outages[i].scope] =
        write.outages[i].unavailable_fraction + read.outages[i].unavailable_fraction == 0;
  }
  add_measurements(json, cell);
  return json;
}

Json serialize_choice(const Report& report, const std::optional<Report::SelectedPair>& choice) {
  if (!choice) return nullptr;
  const Report::Cell& cell = report.cells[choice->cell_index];
  Json json{{"write", report.get_write(cell).name},
            {"read", report.get_read(cell).name},
            {"flags", cell.flags},
            {"latency_ms", to_millis(cell.latency)},
            {"text", choice->text}};
  if (!choice->command.empty()) json["command"] = choice->command;
  return json;
}

// In format 1, a key-value flavor has `rows`, and its `recommendation` is a string of flags.
void add_key_value_fields(Json& json, const Report& report) {
  if (report.recommendation)
    json["recommendation"] = report.cells[report.recommendation->cell_index].flags;
  for (const Report::Cell& cell : report.cells) {
    const Report::WorkloadRun run = cell.workload_run.value_or(Report::WorkloadRun());
    json["rows"].push_back({{"flags", cell.flags},
                            {"stale_reads_by", serialize_cause(cell.stale_read_cause)},
                            {"stale_reads", cell.guarantees.front().observed.count},
                            {"failed", run.failed_fraction},
                            {"write_seconds", to_seconds(run.write_p50)},
                            {"read_seconds", to_seconds(run.read_p50)},
                            {"shortfalls", cell.unmet_requirements}});
  }
}

Json serialize_report(const Report& report) {
  Json json{{"format", 1},
            {"verdict", get_name(report.verdict)},
            {"flavor", report.flavor},
            {"cluster", report.cluster},
            {"target", report.target},
            {"server_product", report.server_product},
            {"server_version", report.server_version},
            {"non_stock_settings", report.non_stock_settings},
            {"seed", report.seed},
            {"needs", report.requirements},
            {"read_fraction", report.read_fraction},
            {"node_down_chance", report.down_probability},
            {"slow_chance", serialize_optional(report.slow_probability)},
            {"recommended", serialize_choice(report, report.recommendation)},
            {"recommendation", serialize_choice(report, report.recommendation)},
            {"runners_up", Json::array()},
            {"near_miss", serialize_choice(report, report.closest_rejected_pair)},
            {"help", report.remedies},
            {"contradictions", report.contradictions},
            {"notes", report.notes},
            {"report", report.html_path}};
  if (!report.cleanup_error.empty()) {
    json["reason"] = get_name(Reason::not_recovered);
    json["cleanup_error"] = report.cleanup_error;
  }
  for (const Report::SelectedPair& choice : report.alternatives)
    json["runners_up"].push_back(serialize_choice(report, choice));
  for (const Report::LevelStatistics& statistics : report.writes)
    json["writes"].push_back(serialize_level(statistics));
  for (const Report::LevelStatistics& statistics : report.reads)
    json["reads"].push_back(serialize_level(statistics));
  for (const Report::Cell& cell : report.cells)
    json["cells"].push_back(serialize_cell(report, cell));
  if (report.has_workload_runs()) add_key_value_fields(json, report);
  return json;
}

}  // namespace

std::string serialize_matrix_report(const Report& report) {
  return serialize_report(report).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string render_matrix_page(const Report& report) {
  Json data = serialize_report(report);
  for (const char* const list : {"writes", "reads"}) {
    for (Json& statistics : data[list])
      statistics["availability"] = format_availability(statistics["availability"]);
  }
  return render_page(
      {.title = "Consistency levels for " + report.cluster,
       .body = "<noscript><pre>" + escape_html(format_matrix_report(report)) + "</pre></noscript>",
       .data = data.dump(-1, ' ', false, Json::error_handler_t::replace),
       .files = get_matrix_page_files()});
}

}  // namespace faultline
