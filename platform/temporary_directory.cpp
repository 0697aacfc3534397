#include "platform/temporary_directory.h"

#include <cstdlib>

#include <fmt/core.h>

#include "base/errors.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

fs::path create_unique_directory(const fs::path& parent) {
  std::string name = fs::absolute(parent / "faultline-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw HarnessError(fmt::format("cannot create a directory in {}: {}", parent.string(),
                                   std::generic_category().message(errno)));
  }
  return name;
}

// The sleep gives the nodes, which are killed when this process exits, time to stop writing.
constexpr const char* cleanup_script = R"(read -r _; sleep 0.5; rm -rf -- "$1")";

}  // namespace

TemporaryDirectory::TemporaryDirectory(const fs::path& parent)
    : path_(create_unique_directory(parent)),
      cleanup_process_({.command = {"/bin/sh", "-c", cleanup_script, "faultline-cleanup", path_},
                        .directory = "/",
                        .survives_parent = true}) {}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void make_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw HarnessError(fmt::format("cannot create {}: {}", path.string(), error.message()));
}

}  // namespace faultline
