#include "base/errors.h"
#include "base/files.h"
#include "checker/models/model.h"
#include "history/jepsen/history.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/paths.h"
#include "topology/nodetool/reported_placement.h"

namespace faultline::fuzz {
namespace {

std::vector<std::string> read_data_files(const std::vector<std::string>& names) {
  std::vector<std::string> contents;
  for (const std::string& name : names) {
    contents.push_back(read_file(testing::get_source_directory() / "tests/data" / name));
  }
  return contents;
}

template <class Read>
bool is_accepted(const Read& read) {
  try {
    read();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

bool check_with_all_models(const std::string& text) {
  bool is_parsed = false;
  for (const models::Model& model : models::get_models()) {
    is_parsed |= is_accepted([&] {
      jepsen::History history = jepsen::parse_history("fuzzed", text);
      models::check_history(history, model, {}, ForbiddenAnomalies(), {.max_steps = 100'000});
    });
  }
  return is_parsed;
}

std::vector<std::string> load_map_histories() {
  return read_data_files({"histories/stale.edn", "histories/stale-pretty.edn",
                          "histories/stale.json", "histories/stale.jsonl", "histories/lists.edn",
                          "histories/bank.edn", "histories/set.edn"});
}

std::vector<std::string> load_column_histories() {
  return read_data_files({"histories/stale.log", "histories/stale.txt"});
}

std::vector<std::string> load_ring_samples() {
  return read_data_files({"rings/byte-ordered/ring.txt", "rings/random/ring.txt",
                          "rings/two-racks/ring-with-ports.txt", "rings/two-racks/wide.status.txt",
                          "rings/two-racks/narrow.describering.txt"});
}

bool read_ring(const std::string& text) {
  return is_accepted([&] {
    NodetoolOutput output = parse_nodetool_output(text, "fuzzed");
    verify_reported_placement(output, std::nullopt);
  });
}

}  // namespace

std::vector<FuzzTarget> list_file_targets() {
  return {{"edn", load_map_histories, check_with_all_models},
          {"log-lines", load_column_histories, check_with_all_models},
          {"ring", load_ring_samples, read_ring}};
}

}  // namespace faultline::fuzz
