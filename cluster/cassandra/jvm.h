#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/node.h"
#include "cluster/cassandra/release.h"

namespace faultline::cassandra {

// The `cassandra.*` system properties of java.options and JVM_EXTRA_OPTS, and their -X options as
// `jvm_options`. Other properties may hold secrets, and are left out.
Settings get_jvm_settings();

// Builds the Java command line of a node. Class loading dominates startup, so the first cluster of
// an installation records the loaded classes, and later clusters map a cached CDS archive.
class JvmLauncher {
 public:
  explicit JvmLauncher(CassandraInstallation installation);

  const CassandraInstallation& get_installation() const { return installation_; }

  // Returns the command that runs Cassandra in `directory` with the additional `options`. If no
  // archive exists yet, the first command also records its loaded classes in `directory`.
  std::vector<std::string> make_command(const std::vector<std::string>& options,
                                        const std::filesystem::path& directory);
  // Builds the CDS archive from the recorded class list. If that fails, nodes start without it.
  void archive_classes();

 private:
  CassandraInstallation installation_;
  std::string class_path_;
  std::filesystem::path archive_;
  std::filesystem::path class_list_;  // empty if no node records its classes
};

}  // namespace faultline::cassandra
