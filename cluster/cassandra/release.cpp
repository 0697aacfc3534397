#include "cluster/cassandra/release.h"

#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/file.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/time.h"
#include "platform/temporary_directory.h"
#include "runtime/real/file_descriptor.h"

namespace faultline::cassandra {
namespace {

namespace fs = std::filesystem;
using PathList = std::vector<fs::path>;

constexpr std::string_view jolokia_version = "2.2.7";

std::string get_environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

PathList expand_glob(const char* pattern) {
  glob_t found{};
  glob(pattern, GLOB_BRACE, nullptr, &found);
  PathList paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// Lists the jars of an unpacked release, a package, a built source tree or a directory of jars.
PathList list_jars(const fs::path& directory) {
  PathList jars;
  for (const char* subdirectory : {"", "lib", "build", "build/lib/jars"}) {
    std::error_code ignored;
    const std::size_t first_index = jars.size();
    for (const auto& entry : fs::directory_iterator(directory / subdirectory, ignored)) {
      if (entry.path().extension() == ".jar") jars.push_back(fs::absolute(entry.path()));
    }
    std::sort(jars.begin() + first_index, jars.end());
  }
  return jars;
}

std::optional<fs::path> find_jar(const PathList& jars, std::string_view prefix) {
  for (const fs::path& jar : jars) {
    const std::string name = jar.filename();
    if (name.starts_with(prefix) && std::isdigit(name[prefix.size()]) != 0) return jar;
  }
  return std::nullopt;
}

std::string detect_version(const fs::path& directory) {
  const PathList jars = list_jars(directory);
  for (const std::string_view prefix : {"apache-cassandra-", "cassandra-all-"}) {
    if (const auto jar = find_jar(jars, prefix)) return jar->stem().string().substr(prefix.size());
  }
  throw InputError(fmt::format(
      "{} is not a Cassandra release: it has no lib/apache-cassandra-*.jar", directory.string()));
}

bool is_version(std::string_view text) {
  return std::isdigit(text.front()) != 0 && std::ranges::all_of(text, [](unsigned char character) {
           return std::isalnum(character) != 0 || character == '.' || character == '-';
         });
}

bool is_supported_java_home(const fs::path& java_home) {
  if (!fs::exists(java_home / "release") || !fs::exists(java_home / "bin/java")) return false;
  const std::string release_file = read_file(java_home / "release");
  return release_file.find("JAVA_VERSION=\"17") != std::string::npos ||
         release_file.find("JAVA_VERSION=\"11") != std::string::npos;
}

fs::path find_java() {
  PathList java_homes = expand_glob("/usr/lib/jvm/*");
  std::ranges::reverse(java_homes);
  if (const auto java = find_program("java")) {
    java_homes.insert(java_homes.begin(), fs::canonical(*java).parent_path().parent_path());
  }
  if (const std::string java_home = get_environment_variable("JAVA_HOME"); !java_home.empty()) {
    java_homes.insert(java_homes.begin(), java_home);
  }
  const auto java_home = std::ranges::find_if(java_homes, is_supported_java_home);
  if (java_home == java_homes.end()) {
    throw HarnessError(
        "Cassandra needs Java 17 or 11, and there is none in JAVA_HOME, on PATH or in "
        "/usr/lib/jvm; "
        "on Debian: apt-get install openjdk-17-jre-headless");
  }
  return fs::canonical(*java_home / "bin/java");
}

void wait_while(const std::function<bool()>& is_busy) {
  while (is_busy()) {
    throw_if_interrupted();
    std::this_thread::sleep_for(100ms);
  }
  show_progress("");
}

// Returns the first error in Maven's `output`, without the reference to Maven's help.
std::string parse_maven_error(const std::string& output) {
  for (const std::string& line : split_text(output, '\n')) {
    constexpr std::string_view marker = "[ERROR] ";
    const std::size_t marker_index = line.find(marker);
    if (marker_index == std::string::npos) continue;
    const std::size_t start = marker_index + marker.size();
    return line.substr(start, line.find(" -> [Help") - start);
  }
  return get_last_line(output);
}

// Copies the artifact `dependency` and its runtime dependencies to `directory`/jars.
void run_maven(const std::string& title, const std::string& dependency, const fs::path& directory) {
  if (!find_program("mvn")) {
    throw HarnessError(fmt::format(
        "fetching {} needs mvn, which is not on PATH; on Debian: apt-get install maven", title));
  }
  write_file(directory / "pom.xml",
             fmt::format("<project><modelVersion>4.0.0</modelVersion><groupId>faultline</groupId>"
                         "<artifactId>fetch</artifactId><version>1</version><dependencies>"
                         "<dependency>{}</dependency></dependencies></project>",
                         dependency));
  ChildProcess maven(
      {.command = {"mvn", "--batch-mode", "--strict-checksums", "--update-snapshots",
                   "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies",
                   "-DincludeScope=runtime", "-DoutputDirectory=jars"},
       .directory = directory});
  wait_while([&] {
    const auto count = std::ranges::count_if(
        split_text(maven.read_output(), '\n'),
        [](const auto& line) { return line.find("Downloaded from") != std::string::npos; });
    show_progress(fmt::format("fetching {}: {}", title, format_count(count, "file")));
    return maven.is_running();
  });
  if (!maven.has_succeeded()) {
    throw HarnessError(
        fmt::format("mvn could not fetch {}: {}", title, parse_maven_error(maven.read_output())));
  }
}

// Returns the cache subdirectory `name`, and downloads it if necessary. The subdirectory is created
// by an atomic rename, so it is complete if it exists.
fs::path fetch_artifact(const std::string& name, const std::string& title,
                        const std::string& dependency) {
  fs::path directory = get_cache_directory() / name;
  if (fs::exists(directory)) return directory;

  const FileDescriptor lock(open(get_cache_directory().c_str(), O_RDONLY | O_CLOEXEC));
  wait_while([&] {
    show_progress("waiting for another faultline to finish fetching");
    return flock(lock.get_number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  });
  if (fs::exists(directory)) return directory;

  print_to_stderr(fmt::format("Fetching {} with Maven, once, into {}", title, directory.string()));
  const TemporaryDirectory temporary_directory(get_cache_directory());
  run_maven(title, dependency, temporary_directory.get_path());
  fs::rename(temporary_directory.get_path() / "jars", directory);
  return directory;
}

fs::path fetch_cassandra(const std::string& version) {
  return fetch_artifact("cassandra-" + version, "Apache Cassandra " + version,
                        fmt::format("<groupId>org.apache.cassandra</groupId>"
                                    "<artifactId>cassandra-all</artifactId><version>{}</version>",
                                    version));
}

fs::path fetch_jolokia() {
  const fs::path directory = fetch_artifact(
      fmt::format("jolokia-{}", jolokia_version), "the Jolokia agent",
      fmt::format("<groupId>org.jolokia</groupId><artifactId>jolokia-agent-jvm</artifactId>"
                  "<version>{}</version><classifier>javaagent</classifier><exclusions><exclusion>"
                  "<groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>",
                  jolokia_version));
  return directory / fmt::format("jolokia-agent-jvm-{}-javaagent.jar", jolokia_version);
}

}  // namespace

CassandraRelease find_release(std::string_view name) {
  CassandraRelease release{std::string(name)};
  if (name.empty() || name == "5" || name == "5.0") {
    release.version = "5.0.9";
  } else if (name == "4" || name == "4.1") {
    release.version = "4.1.10";
  } else if (!is_version(name)) {
    // A shell does not expand the tilde after `cassandra:`.
    release.directory = name.starts_with("~/")
                            ? get_environment_variable("HOME").append(name.substr(1))
                            : std::string(name);
    if (!fs::is_directory(release.directory)) {
      throw InputError(fmt::format("'{}' is neither a Cassandra version nor a directory", name));
    }
    release.version = detect_version(release.directory);
  }
  if (std::strtod(release.version.c_str(), nullptr) < 4.1) {
    throw InputError(
        fmt::format("Cassandra {} is too old: 4.1 or later is needed", release.version));
  }
  return release;
}

CassandraInstallation install_release(const CassandraRelease& release) {
  CassandraInstallation installation{.java = find_java()};
  const fs::path directory =
      release.directory.empty() ? fetch_cassandra(release.version) : release.directory;
  installation.jars = list_jars(directory);
  const std::optional<fs::path> jamm = find_jar(installation.jars, "jamm-");
  if (!jamm) throw HarnessError(fmt::format("{} has no jamm jar", directory.string()));
  installation.jamm = *jamm;
  installation.jolokia = installation.jars.emplace_back(fetch_jolokia());
  return installation;
}

fs::path get_cache_directory() {
  fs::path base = get_environment_variable("XDG_CACHE_HOME");
  if (base.empty() && get_environment_variable("HOME").empty()) {
    throw HarnessError("cannot locate the cache directory: set HOME or XDG_CACHE_HOME");
  }
  if (base.empty()) base = fs::path(get_environment_variable("HOME")) / ".cache";
  make_directory(base / "faultline");
  return fs::absolute(base / "faultline");
}

std::optional<fs::path> find_libfaketime() {
  const PathList found =
      expand_glob("/usr/{local/,}{lib,lib64,lib/*}/{lib,}faketime/libfaketimeMT.so.1");
  if (found.empty()) return std::nullopt;
  return found.front();
}

}  // namespace faultline::cassandra
