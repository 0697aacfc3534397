#pragma once

#include "base/contains.h"
#include "tests/e2e_targets/commands.h"

namespace faultline::testing {

// A cluster from `cluster up`. Its daemon also exits when its directory is removed.
struct DaemonClusterFixture {
  explicit DaemonClusterFixture(const std::string& topology) {
    address =
        split_text(split_text(run_command(0, "cluster up --topology " + topology), ' ').at(1), ':')
            .at(0);
  }
  ~DaemonClusterFixture() { run_faultline({"cluster", "down"}, directory.get_path()); }

  std::string run_command(int code, std::string_view arguments) const {
    return expect_exit_code(code, make_faultline_command(arguments), directory);
  }
  std::string execute_cql(const std::string& statement) const {
    return expect_exit_code(0, make_faultline_command("cluster do cql") + Arguments{statement},
                            directory);
  }
  // Writes other.toml: the cluster's own file with one piece of text replaced.
  void write_variant_file(const std::string& from, const std::string& to) const {
    std::string text = read_file(directory.get_path() / "cluster.toml");
    directory.create_file("other.toml", text.replace(text.find(from), from.size(), to));
  }
  // Writes other.toml: the cluster's own file with `lines` in place of the lines of `keys`.
  void replace_keys(const Arguments& keys, const std::string& lines) const {
    std::string text = lines + '\n';
    bool is_skipping = false;
    for (const std::string& line :
         split_text(read_file(directory.get_path() / "cluster.toml"), '\n')) {
      const std::size_t equals = line.find(" = ");
      if (equals != std::string::npos) {
        is_skipping = contains(keys, line.substr(0, equals));
      }
      if (!is_skipping) text += line + '\n';
    }
    directory.create_file("other.toml", text);
  }
  std::string read_history() const {
    return read_file(directory.get_path() / "store/latest/history.jsonl");
  }

  TestDirectory directory;
  std::string address;  // of n1
};

}  // namespace faultline::testing
