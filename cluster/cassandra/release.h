#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::cassandra {

// The Apache Cassandra that `--target` names.
struct CassandraRelease {
  std::string version;
  std::filesystem::path directory;  // if empty, it is fetched from Maven Central and cached
};

// Parses `name`, the text after `cassandra:`, which is empty, a version or a directory. Downloads
// nothing. Throws InputError.
CassandraRelease find_release(std::string_view name);

// The files that are required to run a node.
struct CassandraInstallation {
  std::filesystem::path java;
  std::vector<std::filesystem::path> jars;
  std::filesystem::path jamm;  // `jamm` and `jolokia` are also in `jars`
  std::filesystem::path jolokia;
};

// Downloads the files that are not cached, and shows progress. Safe to call from concurrent
// processes. Throws HarnessError and Interrupted.
CassandraInstallation install_release(const CassandraRelease& release);

// `$XDG_CACHE_HOME/faultline`, or `~/.cache/faultline`. Creates it; throws HarnessError.
std::filesystem::path get_cache_directory();

std::optional<std::filesystem::path> find_libfaketime();

}  // namespace faultline::cassandra
