#pragma once

#include <filesystem>
#include <string_view>

namespace faultline::testing {

std::filesystem::path get_source_directory();
std::filesystem::path get_faultline_binary();

// A temporary directory that the destructor removes recursively.
class TestDirectory {
 public:
  TestDirectory();
  ~TestDirectory();
  TestDirectory(const TestDirectory&) = delete;
  TestDirectory& operator=(const TestDirectory&) = delete;

  const std::filesystem::path& get_path() const { return path_; }
  // Writes a file in the directory and returns its path.
  std::filesystem::path create_file(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace faultline::testing
