#include <nlohmann/json.hpp>

#include "reports/html/page.h"
#include "reports/ring/report.h"

namespace faultline {

std::span<const EmbeddedFile> get_ring_page_files();

namespace {

using Json = nlohmann::ordered_json;

Json serialize_node(const RingReport::Node& node) {
  Json json{{"address", node.address},   {"dc", node.dc}, {"rack", node.rack},
            {"owns", node.ownership},    {"up", node.up}, {"state", node.state},
            {"tokens", node.token_count}};
  if (node.change) {
    json["owned_before"] = node.change->owned_before;
    json["gains"] = node.change->gains;
    json["loses"] = node.change->loses;
  }
  if (!node.new_tokens.empty()) json["initial_token"] = node.new_tokens;
  return json;
}

Json serialize_key(const RingReport& report, const RingReport::Key& key) {
  std::vector<std::string> replicas;
  for (const NodeId node : key.replicas) replicas.push_back(report.nodes[node].address);
  return {{"key", key.key}, {"token", key.token}, {"replicas", replicas}};
}

Json serialize_outage(const RingReport& report, const RingReport::Outage& outage) {
  Json lost;
  for (std::size_t i = 0; i < report.levels.size(); ++i) {
    lost[std::string(get_name(report.levels[i]))] = outage.unavailable_fractions[i];
  }
  return {{"scope", outage.scope}, {"dc", outage.dc}, {"name", outage.name}, {"lost", lost}};
}

Json serialize_report(const RingReport& report) {
  Json json{{"format", 1},
            {"source", report.source},
            {"partitioner", report.partitioner},
            {"replication", report.replication},
            {"estimated", report.is_estimated}};
  for (const char* const list : {"nodes", "keys", "outages", "findings"})
    json[list] = Json::array();
  for (const auto& node : report.nodes) json["nodes"].push_back(serialize_node(node));
  for (const auto& key : report.keys) json["keys"].push_back(serialize_key(report, key));
  for (const auto& outage : report.outages)
    json["outages"].push_back(serialize_outage(report, outage));
  for (const auto& [name, text, remedy] : report.findings) {
    json["findings"].push_back({{"name", name}, {"text", text}, {"remedy", remedy}});
  }
  if (report.streaming)
    json["moved"] = {{"copies", report.streaming->replica_fraction},
                     {"bytes", report.streaming->bytes}};
  json["notes"] = report.notes;
  json["report"] = report.html_path;
  return json;
}

}  // namespace

std::string serialize_ring_report(const RingReport& report) {
  return serialize_report(report).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string render_ring_page(const RingReport& report) {
  Json data = serialize_report(report);
  data["headline"] = format_ring_summary(report);
  if (report.streaming) data["move"] = format_streaming_estimate(*report.streaming);
  data["outages"].clear();
  for (const auto& outage : summarize_outages(report))
    data["outages"].push_back(serialize_outage(report, outage));
  for (const auto& arc : report.arcs) data["arcs"].push_back({arc.end, arc.replicas});
  data["sampled"] = report.arcs.size() < report.range_count;
  for (std::size_t i = 0; i < report.keys.size(); ++i)
    data["keys"][i]["position"] = report.keys[i].position;
  return render_page(
      {.title = "Ring: " + report.source,
       .body = "<noscript><pre>" + escape_html(format_ring_report(report)) + "</pre></noscript>",
       .data = data.dump(-1, ' ', false, Json::error_handler_t::replace),
       .files = get_ring_page_files()});
}

}  // namespace faultline
