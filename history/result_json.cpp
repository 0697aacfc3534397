#include "history/result_json.h"

#include <nlohmann/json.hpp>

namespace faultline {

using Json = nlohmann::ordered_json;

NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::unknown, "unknown"},
                                       {Verdict::valid, "valid"},
                                       {Verdict::invalid, "invalid"}})
NLOHMANN_JSON_SERIALIZE_ENUM(GuaranteeStatus,
                             {{GuaranteeStatus::not_tested, "not-tested"},
                              {GuaranteeStatus::held, "held"},
                              {GuaranteeStatus::broken_as_allowed, "broken-as-allowed"},
                              {GuaranteeStatus::broken, "broken"}})
NLOHMANN_JSON_SERIALIZE_ENUM(StepResult::StepStatus,
                             {{StepResult::StepStatus::not_reached, "not-reached"},
                              {StepResult::StepStatus::passed, "passed"},
                              {StepResult::StepStatus::failed, "failed"}})

namespace {

// A field that is always written. An empty string or nullopt is written as null.
template <class Value>
struct RequiredField {
  const Value& value;
};
template <class Value>
RequiredField(const Value&) -> RequiredField<Value>;

// Each overload lists the fields of one type. Empty fields are omitted.
void visit_fields(auto& field, const WitnessEdge& edge) {
  field("from", edge.from);
  field("to", edge.to);
  field("kind", edge.kind);
  field("text", edge.text);
}

void visit_fields(auto& field, const WitnessOperation& op) {
  field("process", op.process);
  field("outcome", op.outcome);
  field("text", op.text);
  field("begin", op.begin);
  field("end", op.end);
  field("begin_seconds", op.begin_time);
  field("end_seconds", op.end_time);
}

void visit_fields(auto& field, const Witness& witness) {
  field("ops", RequiredField{witness.ops});
  field("text", witness.text);
  field("why", witness.explanation);
  field("lines", witness.lines);
  field("edges", witness.edges);
  field("details", witness.details);
}

void visit_fields(auto& field, const DurationStatistics& statistics) {
  field("median", statistics.median);
  field("p99", statistics.p99);
  field("max", statistics.max);
}

void visit_fields(auto& field, const Anomaly& anomaly) {
  field("name", anomaly.name);
  field("allowed", anomaly.allowed);
  field("cause", RequiredField{anomaly.cause});
  field("count", anomaly.count);
  field("duration_seconds", anomaly.duration);
  field("witnesses", RequiredField{anomaly.witnesses});
  field("remedy", anomaly.remedy);
}

void visit_fields(auto& field, const Guarantee& guarantee) {
  field("anomaly", guarantee.anomaly);
  field("promise", guarantee.description);
  field("standing", guarantee.status);
  field("note", guarantee.note);
}

void visit_fields(auto& field, const StepResult& step) {
  field("line", step.line);
  field("depth", step.depth);
  field("text", step.text);
  field("how", step.options);
  field("note", step.note);
  field("state", step.state);
  field("expected", step.expected);
  field("outcome", step.outcome);
  field("times", step.execution_count);
  field("began_seconds", step.start_time);
  field("ended_seconds", step.end_time);
}

void visit_fields(auto& field, const OutcomeCounts& counts) {
  field("ok", counts.ok);
  field("fail", counts.fail);
  field("info", counts.info);
}

void visit_fields(auto& field, const Result::PhaseDurations& seconds) {
  field("run", seconds.run);
  field("parse", seconds.parse);
  field("check", seconds.check);
}

void visit_fields(auto&, std::monostate) {}

void visit_fields(auto& field, const ScenarioDetails& scenario) {
  field("source", scenario.source);
  field("steps", scenario.steps);
}

void visit_fields(auto& field, const SuiteDetails& suite) { field("scenarios", suite.scenarios); }

void visit_fields(auto& field, const SearchDetails& search) {
  field("seeds", search.seed_count);
  field("scenario", search.scenario_file);
  field("paths", search.coverage);
}

void visit_fields(auto& field, const Result& result) {
  field("verdict", result.verdict);
  field("reason", get_name(result.reason));
  field("name", result.name);
  field("summary", result.summary);
  field("target", RequiredField{result.target});
  field("seed", RequiredField{result.seed});
  field("server_product", result.server_product);
  field("server_version", result.server_version);
  field("non_stock_settings", result.non_stock_settings);
  field("store", RequiredField{result.store});
  field("report", result.report);
  field("command", result.command);
  field("notes", result.notes);
  field("ops", result.ops);
  field("faults", RequiredField{result.faults});
  field("anomalies", RequiredField{result.anomalies});
  field("guarantees", result.guarantees);
  std::visit([&](const auto& details) { visit_fields(field, details); }, result.details);
  field("measures", result.measures);
  field("seconds", result.seconds);
}

template <class Value>
constexpr bool is_list = false;
template <class Item>
constexpr bool is_list<std::vector<Item>> = true;
template <class Value>
constexpr bool is_optional = false;
template <class Item>
constexpr bool is_optional<std::optional<Item>> = true;

struct JsonObjectWriter {
  Json object = Json::object();

  template <class Value>
  static Json to_json_value(const Value& value) {
    if constexpr (std::is_same_v<Value, Duration>) {
      return to_seconds(value);
    } else if constexpr (is_optional<Value>) {
      return value ? to_json_value(*value) : Json();
    } else if constexpr (is_list<Value>) {
      Json items = Json::array();
      for (const auto& item : value) items.push_back(to_json_value(item));
      return items;
    } else if constexpr (std::is_aggregate_v<Value>) {
      JsonObjectWriter nested;
      visit_fields(nested, value);
      return std::move(nested.object);
    } else {
      return value;
    }
  }

  static bool is_empty_text(const Json& json) {
    return json.is_string() && json.get_ref<const std::string&>().empty();
  }

  template <class Value>
  void operator()(const char* name, RequiredField<Value> field) {
    const Json json = to_json_value(field.value);
    object[name] = is_empty_text(json) ? Json() : json;
  }
  template <class Value>
  void operator()(const char* name, const Value& value) {
    Json json = to_json_value(value);
    if (!json.empty() && !is_empty_text(json)) object[name] = std::move(json);
  }
};

}  // namespace

std::string to_json(const Result& result) {
  JsonObjectWriter writer{{{"format", result_format}}};
  visit_fields(writer, result);
  return writer.object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace faultline
