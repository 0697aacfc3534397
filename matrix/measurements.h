#pragma once

#include "matrix/experiment.h"

namespace faultline {

// The levels of a report's `writes` and `reads`, in the same order.
struct ComparedLevels {
  std::vector<ConsistencyLevel> writes;
  std::vector<ConsistencyLevel> reads;

  LevelPair get_pair(const MatrixReport::Cell& cell) const {
    return {writes[cell.write_index], reads[cell.read_index]};
  }
};

// Adds the occurrences of `observed` to the anomalies and guarantees of `cell`, and returns its
// entry. `is_possible` is false if it contradicts the model.
MatrixReport::Anomaly& add_anomaly(MatrixReport::Cell& cell, const Anomaly& observed,
                                   bool is_possible);

// Adds a contradiction to `report` for each anomaly that the model rules out.
void add_anomaly_contradictions(MatrixReport& report);

// Adds the results of `experiment` to the levels and cells of `report`, and lists those that
// contradict `model`, the model of the measured cluster.
void add_measurements(MatrixReport& report, const ComparedLevels& levels,
                      const ExperimentResult& experiment, const TestConfig& test,
                      const QuorumModel& model, const ConsistencyRequirements& requirements);

}  // namespace faultline
