#pragma once

#include "config/toml_value.h"
#include "history/result.h"

namespace faultline::scenario {

// The inclusive range in which one of a result's measures must lie.
struct MeasureBound {
  std::string measure;
  double min = 0;
  double max = 0;
};

// Reads `measure = { NAME = { least = 1, most = 2 } }`. Throws InputError.
std::vector<MeasureBound> read_bounds(const TomlValue& table);

// Changes a valid `result` to invalid if a measure in `bounds` is missing or out of range.
void check_measure_bounds(const std::vector<MeasureBound>& bounds, Result& result);

}  // namespace faultline::scenario
