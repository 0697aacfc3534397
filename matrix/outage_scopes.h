#pragma once

#include <array>

#include "topology/ring/outages.h"

namespace faultline {

inline constexpr std::array all_scopes{OutageScope::node, OutageScope::rack, OutageScope::dc};

}  // namespace faultline
