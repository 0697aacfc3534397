#include <chrono>
#include <filesystem>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

const std::string short_run = "run --nemesis none --time-limit 2";

// Returns the run directory.
fs::path run_in_store(const TestDirectory& directory, const std::string& command) {
  const ProcessResult exit =
      run_faultline(split_text(command + " --json", ' '), directory.get_path());
  INFO(command << "\n" << exit.err);
  REQUIRE(exit.code <= 2);
  return directory.get_path() / nlohmann::json::parse(exit.out)["store"].get<std::string>();
}

void simulate_kill(const fs::path& run, std::chrono::minutes age) {
  remove(run / "result.json");
  last_write_time(run / "history.jsonl", fs::file_time_type::clock::now() - age);
}

TEST_CASE("--keep removes old runs of the same test, whatever their seeds") {
  const TestDirectory directory;
  const fs::path in_progress = run_in_store(directory, short_run);
  simulate_kill(in_progress, std::chrono::minutes(5));
  const fs::path killed = run_in_store(directory, short_run);
  simulate_kill(killed, std::chrono::hours(2));
  const fs::path oldest = run_in_store(directory, short_run + " --seed 5");
  const fs::path previous = run_in_store(directory, short_run);
  const fs::path newest = run_in_store(directory, short_run + " --keep 2");

  for (const fs::path& run : {in_progress, previous, newest}) CHECK(exists(run));
  for (const fs::path& run : {killed, oldest}) CHECK_FALSE(exists(run));
  CHECK_THAT(read_file(directory.get_path() / "store/index.html"),
             Contains(previous.filename()) && !Contains(oldest.filename()));
}

TEST_CASE("--keep leaves other tests, and directories that are not our runs") {
  const TestDirectory directory;
  std::vector<fs::path> kept{run_in_store(directory, short_run + " --rate 50"),
                             run_in_store(directory, short_run + " --bug quorum-off-by-one")};
  simulate_kill(kept[0], std::chrono::hours(2));
  const fs::path old_run = run_in_store(directory, short_run);
  const fs::path parent = old_run.parent_path();
  kept.push_back(parent / "saved");
  copy(old_run, kept.back());
  kept.push_back(parent / "20200101T000000.000");
  create_directory_symlink("saved", kept.back());
  for (const char* file : {"20200102T000000.000/photo.png", "20200103T000000.000/result.json",
                           "20200104T000000.000/history.jsonl"}) {
    kept.push_back(parent / file);
    create_directory(kept.back().parent_path());
    write_file(kept.back(), "{}\n");
    last_write_time(kept.back(), fs::file_time_type::clock::now() - std::chrono::hours(2));
  }

  run_in_store(directory, short_run + " --keep 1");
  for (const fs::path& path : kept) CHECK(exists(path));
  CHECK_FALSE(exists(old_run));
}

TEST_CASE("--keep distinguishes scenarios with similar names") {
  const TestDirectory directory;
  create_directory(directory.get_path() / "other");
  const std::vector<std::string> files{"読む.toml", "書く.toml", "other/読む.toml", "a.b.toml",
                                       "a+b.toml"};
  std::vector<fs::path> runs;
  for (const std::string& file : files) {
    directory.create_file(file, "format = 1\nsteps = [{ cql = 'SELECT * FROM system.local' }]\n");
    runs.push_back(run_in_store(directory, "run --keep 1 " + file));
  }
  CHECK(runs[0].parent_path().filename() == "読む");
  CHECK(runs[1].parent_path().filename() == "書く");
  for (const fs::path& run : runs) CHECK(exists(run));

  const fs::path first_suite = run_in_store(directory, "suite --keep 1 読む.toml");
  run_in_store(directory, "suite --keep 1 a.b.toml");
  CHECK(exists(first_suite));
  for (const std::size_t index : {0, 3}) CHECK_FALSE(exists(runs[index]));
  for (const std::size_t index : {1, 2, 4}) CHECK(exists(runs[index]));
}

}  // namespace
}  // namespace faultline::testing
