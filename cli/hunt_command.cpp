#include "cli/hunt_command.h"

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "databases/databases.h"
#include "runner/artifacts/run_directory.h"
#include "runner/flags.h"
#include "search/seed_search.h"

namespace faultline {
namespace {

const std::vector<FlagDefinition>& get_hunt_flags() {
  static const std::vector<FlagDefinition> flags{
      {"seeds", "N",
       "Number of seeds (default: 5000 on sim and 10 elsewhere, or no limit with "
       "--time-limit)"},
      {"seed", "N", "The first seed (default: 1)"},
      {"time-limit", "TIME", "Start no new seed after this time"},
      {"run-time", "TIME", "Workload duration of each run"},
      {"shard", "I/N", "Run every Nth seed; number the N jobs from 0 or from 1"},
      {"jobs", "N", "Concurrent simulations (default: one per core)"},
  };
  return flags;
}

bool is_hunt_flag(const std::string& name) {
  return contains(get_hunt_flags(), name, &FlagDefinition::name);
}

void read_seeds(const Arguments& arguments, SearchOptions& options) {
  const auto read_integer_flag = [&](std::string_view flag, std::int64_t min, std::int64_t max) {
    return arguments.parse_value(
        flag, "1", [=](std::string_view text) { return parse_integer(text, min, max); });
  };
  options.first_seed = read_integer_flag("seed", 0, INT64_MAX / 2);
  if (arguments.has_flag("seeds")) options.seed_count = read_integer_flag("seeds", 1, UINT32_MAX);
  arguments.parse_value("shard", "0/1", [&](std::string_view text) {
    const std::vector<std::string> parts = split_text(text, '/');
    if (parts.size() != 2)
      throw InputError(fmt::format("expected I/N, such as 0/4, got '{}'", text));
    options.stride = parse_integer(parts[1], 1, 100'000);
    const std::uint64_t offset = parse_integer(parts[0], 0, options.stride) % options.stride;
    if (options.seed_count && *options.seed_count < options.stride)
      throw InputError(
          fmt::format("{} shards exceed --seeds {}", options.stride, *options.seed_count));
    options.first_seed += offset;
    if (options.seed_count)
      options.seed_count = (*options.seed_count - offset + options.stride - 1) / options.stride;
    return offset;
  });
  options.thread_count = arguments.has_flag("jobs")
                             ? read_integer_flag("jobs", 1, 1024)
                             : std::max(1U, std::thread::hardware_concurrency());
}

int run_hunt_command(const Arguments& arguments) {
  SearchOptions options{.command = "faultline hunt", .store = arguments.get_value("out", "store")};
  Arguments test_flags;
  for (const std::string& flag : arguments.get_flag_names()) {
    if (flag == "json" || flag == "out") continue;
    for (const std::string& value : arguments.get_values(flag)) {
      options.command += fmt::format(" --{} {}", flag, quote_shell_argument(value));
      if (flag == "run-time") test_flags.add_value("time-limit", value, "--run-time");
      if (!is_hunt_flag(flag)) test_flags.add_value(flag, value);
    }
  }
  options.test_options = parse_test_options(test_flags);
  read_seeds(arguments, options);
  if (arguments.has_flag("time-limit"))
    options.time_limit = arguments.parse_value("time-limit", "", parse_duration);
  const Result result = run_seed_search(select_database(options.test_options), options);
  return print_result(result, arguments.is_enabled("json"));
}

}  // namespace

Command make_hunt_command() {
  Command command{.name = "hunt",
                  .summary = "Try many seeds until one shows a forbidden anomaly, and shrink it",
                  .flags = get_hunt_flags(),
                  .details = "Each seed chooses random values for the unspecified flags.\n\n" +
                             format_workload_and_fault_help(),
                  .run = run_hunt_command};
  for (const FlagDefinition& flag : get_test_flags_without_defaults()) {
    if (!is_hunt_flag(flag.name)) command.flags.push_back(flag);
  }
  command.flags.insert(command.flags.end(), get_output_flags().begin(), get_output_flags().end());
  return command;
}

}  // namespace faultline
