#include "cluster/cassandra/jvm.h"

#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include "base/embedded_file.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/time.h"
#include "platform/temporary_directory.h"

namespace faultline {
std::span<const EmbeddedFile> get_java_option_files();
}

namespace faultline::cassandra {
namespace {

namespace fs = std::filesystem;

// A CDS archive is valid only for the exact JVM and jar files that it was built from.
std::size_t compute_fingerprint(const CassandraInstallation& installation) {
  std::vector<fs::path> files = installation.jars;
  files.push_back(installation.java);
  std::string file_list;
  for (const fs::path& file : files) {
    file_list +=
        fmt::format("{} {}\n", file.string(), fs::last_write_time(file).time_since_epoch().count());
  }
  return std::hash<std::string>()(file_list);
}

std::vector<std::string> get_extra_options() {
  const char* const options = std::getenv("JVM_EXTRA_OPTS");
  return split_text(options == nullptr ? "" : options, ' ');
}

}  // namespace

Settings get_jvm_settings() {
  std::vector<std::string> options = split_text(get_java_option_files().front().content, '\n');
  for (const std::string& option : get_extra_options()) options.push_back(option);
  Settings settings;
  std::vector<std::string> tuning_options;
  for (const std::string& option : options) {
    if (to_lower(option).find("password") != std::string::npos) continue;
    const std::size_t equals = option.find('=');
    if (option.starts_with("-Dcassandra.") && equals != std::string::npos) {
      settings[option.substr(2, equals - 2)] = option.substr(equals + 1);
    } else if (option.starts_with("-X") || option == "-da") {
      tuning_options.push_back(option);
    }
  }
  settings["jvm_options"] = join_text(tuning_options, " ");
  return settings;
}

JvmLauncher::JvmLauncher(CassandraInstallation installation)
    : installation_(std::move(installation)),
      class_path_(join_text({installation_.jars.begin(), installation_.jars.end()}, ":")),
      archive_(get_cache_directory() /
               fmt::format("classes-{:016x}.jsa", compute_fingerprint(installation_))) {}

std::vector<std::string> JvmLauncher::make_command(const std::vector<std::string>& options,
                                                   const fs::path& directory) {
  std::vector<std::string> arguments{installation_.java};
  const auto append_arguments = [&](const std::vector<std::string>& extra_arguments) {
    arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
  };
  write_file(directory / "java.options", get_java_option_files().front().content);
  append_arguments({"@java.options"});
  if (fs::exists(archive_)) {
    append_arguments({"-XX:SharedArchiveFile=" + archive_.string()});
  } else if (class_list_.empty()) {
    class_list_ = directory / "classes.txt";
    append_arguments({"-XX:DumpLoadedClassList=" + class_list_.string()});
  }
  append_arguments({"-javaagent:" + installation_.jamm.string()});
  append_arguments(options);
  append_arguments(get_extra_options());
  append_arguments({"-cp", class_path_, "org.apache.cassandra.service.CassandraDaemon"});
  return arguments;
}

void JvmLauncher::archive_classes() {
  if (!fs::exists(class_list_) || fs::exists(archive_) ||
      access(get_cache_directory().c_str(), W_OK) != 0)
    return;
  print_to_stderr("Archiving Cassandra's classes, once, so that later nodes start faster");
  const TemporaryDirectory temporary_directory(get_cache_directory());
  // The node is still writing the list.
  const std::string list = read_file(class_list_);
  write_file(temporary_directory.get_path() / "list", list.substr(0, list.rfind('\n') + 1));
  ChildProcess java({.command = {installation_.java, "-Xshare:dump", "-XX:SharedClassListFile=list",
                                 "-XX:SharedArchiveFile=archive", "-XX:-UsePerfData", "-Xmx512m",
                                 "-cp", class_path_},
                     .directory = temporary_directory.get_path()});
  for (; java.is_running(); std::this_thread::sleep_for(50ms)) throw_if_interrupted();
  std::error_code ignored;
  if (java.has_succeeded())
    fs::rename(temporary_directory.get_path() / "archive", archive_, ignored);
}

}  // namespace faultline::cassandra
