#pragma once

#include <filesystem>
#include <string>

namespace faultline {

// Renders STORE/index.html: the newest runs in `store`, each compared with the previous run of the
// same test. Skips directories without a readable result.json.
std::string render_index(const std::filesystem::path& store);

}  // namespace faultline
