#include "runner/publishers/result_publishers.h"

#include <cerrno>
#include <cstring>
#include <ctime>
#include <fstream>

#include <fmt/core.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/prometheus.h"
#include "runner/artifacts/pruning.h"
#include "runner/publishers/webhook.h"
#include "runner/run_abort.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

using ResultPublisher = std::function<void(const Result&)>;

void append_to_file(const fs::path& path, std::string_view text) {
  std::ofstream out(path, std::ios::binary | std::ios::app);
  out << text << std::flush;
  if (!out)
    throw HarnessError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

// Creates the file and its directory, so that an invalid path is reported before the test starts.
fs::path prepare_output_file(const Arguments& arguments, const std::string& flag) try {
  const fs::path path = arguments.get_value(flag);
  std::error_code ignored_error;
  create_directories(path.parent_path(), ignored_error);
  // The others are replaced by renaming, which must not happen to a device or a link.
  if (flag != "summary" && exists(path) && !is_regular_file(path))
    throw HarnessError(path.string() + " is not a file");
  append_to_file(path, "");
  return flag == "summary" ? path : canonical(path);
} catch (const std::runtime_error& error) {
  arguments.reject_flag(flag, error.what());
}

ResultPublisher make_publisher(const Arguments& arguments, std::string_view flag) {
  if (flag == "webhook") {
    return [webhook = parse_webhook(arguments)](const Result& result) {
      if (webhook) webhook->post_result(result);
    };
  }
  if (!arguments.has_flag(flag)) return [](const Result&) {};
  if (flag == "keep") {
    const std::size_t count = arguments.parse_value(
        "keep", "", [](std::string_view text) { return parse_integer(text, 1, 1'000'000); });
    return [count](const Result& result) { prune_old_runs(result, count); };
  }
  const fs::path path = prepare_output_file(arguments, std::string(flag));
  if (flag == "junit") {
    write_initial_junit(path);
    return [path](const Result& result) { write_file(path, render_junit_xml(result)); };
  }
  if (flag == "summary")
    return [path](const Result& result) { append_to_file(path, render_markdown_summary(result)); };
  return [path](const Result& result) {
    write_file(path, format_prometheus_metrics(result, std::time(nullptr)));
  };
}

// An error in one flag must still be published by the publishers of the other flags.
std::vector<ResultPublisher> make_publishers(const Arguments& arguments,
                                             std::exception_ptr& first_error) {
  std::vector<ResultPublisher> publishers;
  for (const std::string_view flag : {"webhook", "keep", "junit", "summary", "prometheus"}) {
    try {
      publishers.push_back(make_publisher(arguments, flag));
    } catch (const std::runtime_error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  return publishers;
}

// A failing publisher does not stop the others. Returns whether all succeeded.
bool publish_result(const std::vector<ResultPublisher>& publishers, const Result& result) {
  bool all_succeeded = true;
  for (const ResultPublisher& publisher : publishers) {
    try {
      publisher(result);
    } catch (const std::runtime_error& error) {
      print_to_stderr(fmt::format("faultline: {}", error.what()));
      all_succeeded = false;
    }
  }
  return all_succeeded;
}

Reason get_failure_reason(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? Reason::bad_input
                                                            : get_abort_reason(error);
}

Result make_failure_result(const Arguments& arguments, const std::exception& error) {
  const fs::path test = arguments.positional.empty() ? arguments.get_value("workload", "faultline")
                                                     : arguments.positional[0];
  Result result{.name = test.stem(),
                .summary = "the test did not complete",
                .target = arguments.get_value("target", "sim")};
  mark_inconclusive(result, get_failure_reason(error), error.what());
  return result;
}

}  // namespace

const std::vector<FlagDefinition>& get_publisher_flags() {
  static const std::vector<FlagDefinition> flags{
      {"junit", "FILE", "Also write the result as JUnit XML"},
      {"summary", "FILE", "Append the result as Markdown, as for $GITHUB_STEP_SUMMARY"},
      {"prometheus", "FILE", "Write the result for Prometheus's textfile collector"},
      {"webhook", "URL",
       "POST the result as JSON; env:VARIABLE reads the URL from the environment"},
      {"notify-on", "LIST",
       "The verdicts or reasons that call the webhook (default: invalid,unknown)"},
      {"keep", "N", "Remove all but the newest N run directories of this test"},
  };
  return flags;
}

Result run_and_publish_result(const Arguments& arguments, const std::function<Result()>& run) {
  const Stopwatch stopwatch;
  std::exception_ptr usage_error;
  const std::vector<ResultPublisher> publishers = make_publishers(arguments, usage_error);
  Result result;
  try {
    if (usage_error) std::rethrow_exception(usage_error);
    result = run();
  } catch (const std::exception& error) {
    result = make_failure_result(arguments, error);
    result.seconds.run = stopwatch.get_elapsed_seconds();
    publish_result(publishers, result);
    throw;
  }
  if (!publish_result(publishers, result) && result.verdict == Verdict::valid)
    throw HarnessError(
        "the verdict is valid, but the result could not be published to every output");
  return result;
}

void publish_usage_error(const Arguments& arguments, const InputError& usage_error) {
  std::exception_ptr ignored_error;
  publish_result(make_publishers(arguments, ignored_error),
                 make_failure_result(arguments, usage_error));
}

}  // namespace faultline
