#pragma once

#include <string>

#include "history/history.h"

namespace faultline::jepsen {

// Formats `run` as Jepsen's history.edn: one map per line, values as `[key value]`, a delete as a
// write of nil, and nemesis operations as process `:nemesis`.
std::string export_edn(const faultline::History& run);

}  // namespace faultline::jepsen
