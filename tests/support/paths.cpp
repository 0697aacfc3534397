#include "tests/support/paths.h"

#include <cstdlib>
#include <stdexcept>

#include "base/files.h"

namespace faultline::testing {

std::filesystem::path get_source_directory() { return SOURCE_DIR; }
std::filesystem::path get_faultline_binary() { return BINARY_DIR "/faultline"; }

TestDirectory::TestDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "faultline-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TestDirectory::~TestDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TestDirectory::create_file(std::string_view name,
                                                 std::string_view content) const {
  write_file(path_ / name, content);
  return path_ / name;
}

}  // namespace faultline::testing
