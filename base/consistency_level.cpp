#include "base/consistency_level.h"

#include <array>

#include "base/names.h"
#include "base/text.h"

namespace faultline {
namespace {

struct NamedConsistencyLevel {
  std::string_view name;
  ConsistencyLevel level;
};

constexpr std::array<NamedConsistencyLevel, 12> levels{{
    {"ANY", ConsistencyLevel::any},
    {"ONE", ConsistencyLevel::one},
    {"TWO", ConsistencyLevel::two},
    {"THREE", ConsistencyLevel::three},
    {"QUORUM", ConsistencyLevel::quorum},
    {"ALL", ConsistencyLevel::all},
    {"LOCAL_QUORUM", ConsistencyLevel::local_quorum},
    {"EACH_QUORUM", ConsistencyLevel::each_quorum},
    {"SERIAL", ConsistencyLevel::serial},
    {"LOCAL_SERIAL", ConsistencyLevel::local_serial},
    {"LOCAL_ONE", ConsistencyLevel::local_one},
    {"NODE_LOCAL", ConsistencyLevel::node_local},
}};

}  // namespace

std::string_view get_name(ConsistencyLevel level) {
  return levels.at(static_cast<std::size_t>(level)).name;
}

ConsistencyLevel parse_level(std::string_view text) {
  return find_by_name(levels, "consistency level", trim_whitespace(text)).level;
}

}  // namespace faultline
