#include "cli/check_command.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/names.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "checker/forbidden_anomalies.h"
#include "checker/models/model.h"
#include "history/history_reader.h"
#include "history/jepsen/export.h"
#include "history/result_json.h"
#include "reports/run/imported_excerpt.h"
#include "runner/artifacts/run_directory.h"
#include "runner/run.h"
#include "scenario_engine/scenario_history.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

const std::vector<FlagDefinition> model_flags{
    {"initial", "VALUE", "Initial value of a register or counter, or a bank's total"},
    {"nil-matches-any", "", "Let a read of nil match any value, as Knossos does"},
    {"keyed", "yes|no", "Whether values are [key value] pairs (default: inferred)"},
    {"isolation", "LEVEL", "For transactions (default: strict-serializable)"},
    {"negative-balances", "", "Let a bank's accounts go below zero"},
};

// Options for checking an imported history against a model.
struct ImportCheckOptions {
  const models::Model* model = nullptr;
  models::ModelOptions options;
  Duration time_limit{};
  std::size_t memory_limit_bytes = 0;
};

bool parse_yes_or_no(std::string_view text) {
  if (is_same_name(text, "yes") || is_same_name(text, "true")) return true;
  if (is_same_name(text, "no") || is_same_name(text, "false")) return false;
  throw InputError(fmt::format("expected yes or no, got '{}'", text));
}

ImportCheckOptions parse_check_options(const Arguments& arguments) {
  ImportCheckOptions check_options;
  if (arguments.has_flag("model"))
    check_options.model =
        &find_by_name(models::get_models(), "model", arguments.get_value("model"));
  for (const FlagDefinition& flag : model_flags) {
    if (!arguments.has_flag(flag.name)) continue;
    if (check_options.model == nullptr)
      arguments.reject_flag(flag.name, "this flag requires --model");
    if (check_options.model->flags.find(flag.name) == std::string_view::npos) {
      arguments.reject_flag(flag.name, fmt::format("this flag does not apply to model {}",
                                                   check_options.model->name));
    }
  }
  models::ModelOptions& options = check_options.options;
  if (arguments.has_flag("initial")) options.initial = arguments.get_value("initial");
  if (arguments.has_flag("keyed"))
    options.keyed = arguments.parse_value("keyed", "", parse_yes_or_no);
  options.nil_matches_any = arguments.is_enabled("nil-matches-any");
  options.negative_balances = arguments.is_enabled("negative-balances");
  options.isolation = find_by_name(txn::isolation_levels, "isolation level",
                                   arguments.get_value("isolation", options.isolation.name));
  check_options.time_limit = arguments.parse_value("time-limit", "60s", parse_duration);
  if (check_options.time_limit <= 0s)
    arguments.reject_flag("time-limit", "expected a duration above zero");
  check_options.memory_limit_bytes = arguments.parse_value(
      "memory-limit", "2048",
      [](std::string_view megabytes) { return parse_integer(megabytes, 1, 1 << 24) << 20; });
  return check_options;
}

// Returns the history.jsonl that faultline wrote, if `path` is that file or its directory.
std::optional<fs::path> find_native_history(const fs::path& path) {
  const fs::path file = is_directory(path) ? path / "history.jsonl" : path;
  return is_regular_file(file) && is_native_history(file) ? std::optional(file) : std::nullopt;
}

std::string export_as_edn(const fs::path& native_file) {
  return jepsen::export_edn(read_history(native_file));
}

std::string format_check_flags(const Arguments& arguments) {
  std::vector<std::string> formatted_flags;
  for (const std::string& flag : arguments.get_flag_names()) {
    if (flag == "json" || flag == "out") continue;
    const auto model_flag = std::ranges::find(model_flags, flag, &FlagDefinition::name);
    if (model_flag == model_flags.end() || !model_flag->value_name.empty()) {
      formatted_flags.push_back(
          fmt::format("--{} {}", flag, quote_shell_argument(arguments.get_value(flag))));
    } else if (arguments.is_enabled(flag)) {
      formatted_flags.push_back("--" + flag);
    }
  }
  return join_text(formatted_flags, " ");
}

Result check_imported_history(const fs::path& path, const ImportCheckOptions& check_options,
                              const Arguments& arguments) {
  const ForbiddenAnomalies forbidden(arguments.get_value("forbid"));
  const Stopwatch read_stopwatch;
  const std::optional<fs::path> native_file = find_native_history(path);
  jepsen::History history =
      native_file ? jepsen::parse_history(native_file->string(), export_as_edn(*native_file))
                  : jepsen::read_history(path);
  const double seconds = read_stopwatch.get_elapsed_seconds();
  const Budget budget{.deadline = Budget::Clock::now() + check_options.time_limit,
                      .max_bytes = check_options.memory_limit_bytes};
  Result result = models::check_history(history, *check_options.model, check_options.options,
                                        forbidden, budget);
  result.seconds.parse += seconds;

  result.command = fmt::format("faultline check {} {}", quote_shell_argument(path.string()),
                               format_check_flags(arguments));
  write_import_report(result, make_excerpt(history, result), arguments.get_value("out", "store"));
  return result;
}

Result check_path(const fs::path& path, const ImportCheckOptions& check_options,
                  const Arguments& arguments) {
  show_progress("checking " + escape_control_characters(path.string()));
  if (check_options.model != nullptr) return check_imported_history(path, check_options, arguments);
  if (const auto file = find_native_history(path)) {
    if (scenario::is_scenario_history(*file)) {
      Result result = scenario::check_scenario_history(read_history(*file));
      result.store = file->parent_path();
      return result;
    }
    return check_stored_run(path, arguments.has_flag("forbid")
                                      ? std::optional(arguments.get_value("forbid"))
                                      : std::nullopt);
  }
  if (path != "-" && !exists(path))
    throw InputError(fmt::format("cannot read {}: no such file or directory", path.string()));
  if (exists(path / "result.json")) {
    throw InputError(fmt::format("{} has no history: only workload runs and scenarios record one",
                                 path.string()));
  }
  throw InputError(fmt::format("{} is not one of faultline's runs, so it needs --model, one of: {}",
                               path.string(), join_text(get_names(models::get_models()), ", ")));
}

// An unreadable file does not prevent the others from being checked.
int check_paths(const ImportCheckOptions& check_options, const Arguments& arguments) {
  const bool as_json = arguments.is_enabled("json");
  std::vector<std::string> documents;
  std::map<Verdict, std::size_t> counts;
  std::size_t unreadable_count = 0;
  for (const std::string& path : arguments.positional) {
    try {
      const Result result = check_path(path, check_options, arguments);
      ++counts[result.verdict];
      if (as_json) {
        documents.emplace_back(trim_whitespace(to_json(result)));
      } else {
        print_result(result, false);
        fmt::print("\n");
      }
    } catch (const InputError& error) {
      print_to_stderr(fmt::format("faultline: {}", error.what()));
      ++unreadable_count;
      if (as_json) {
        Result failure{.name = path, .summary = path + " could not be checked"};
        mark_inconclusive(failure, Reason::bad_input, error.what());
        documents.emplace_back(trim_whitespace(to_json(failure)));
      }
    }
  }
  show_progress("");
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, get_name(verdict)));
  fmt::print("{}\n", as_json ? "[" + join_text(documents, ",\n") + "]" : join_text(parts, ", "));
  if (unreadable_count > 0)
    throw InputError(format_count(unreadable_count, "file") + " could not be checked");
  return get_exit_code(counts.rbegin()->first);
}

int export_run(const Arguments& arguments) {
  if (!is_same_name(arguments.get_value("export"), "edn")) {
    throw InputError(
        format_unknown_name_error("export format", arguments.get_value("export"), {"edn"}));
  }
  const std::optional<fs::path> file = find_native_history(arguments.positional.front());
  if (!file || arguments.positional.size() > 1)
    arguments.reject_flag("export", "expected exactly one run directory or history.jsonl");
  fmt::print("{}", export_as_edn(*file));
  return 0;
}

int execute_check_command(const Arguments& arguments) {
  if (arguments.positional.empty())
    throw InputError("check needs a run directory or a history; `-` reads standard input");
  if (arguments.has_flag("export")) return export_run(arguments);
  const ImportCheckOptions check_options = parse_check_options(arguments);
  if (arguments.positional.size() > 1) return check_paths(check_options, arguments);
  return print_result(check_path(arguments.positional.front(), check_options, arguments),
                      arguments.is_enabled("json"));
}

std::string format_check_help() {
  std::string text = "Models:\n";
  for (const models::Model& model : models::get_models())
    text += fmt::format("  {:14}{}\n", model.name, model.guarantee);
  text += "\nIsolation levels:\n  " + join_text(get_names(txn::isolation_levels), "\n  ");
  return text +
         "\n\nExamples:\n"
         "  faultline check store/latest --forbid stale-read\n"
         "  faultline check --model cas-register history.edn\n"
         "  faultline check --model list-append --isolation serializable history.json.gz\n";
}

}  // namespace

Command make_check_command() {
  std::vector<FlagDefinition> flags{
      {"model", "NAME", "The model to check a Jepsen history against"}};
  flags.insert(flags.end(), model_flags.begin(), model_flags.end());
  flags.insert(
      flags.end(),
      {{"time-limit", "TIME", "Time limit of each history's search (default: 60s)"},
       {"memory-limit", "MB", "Memory limit of each history's search (default: 2048)"},
       {"forbid", "LIST", "Anomalies to fail on even if allowed: all, NAME or NAME:CAUSE"},
       {"export", "edn", "Print a run's history for Jepsen's tools instead"},
       {"out", "DIR", "Output directory for an imported history's report (default: store)"},
       {"json", "", "Print result.json and nothing else; for several files, a list"}});
  return {"check", "FILE-or-RUN...",    "Check a stored run, or a Jepsen history with --model",
          flags,   format_check_help(), execute_check_command};
}

}  // namespace faultline
