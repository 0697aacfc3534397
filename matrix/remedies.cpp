#include "matrix/remedies.h"

#include <algorithm>
#include <functional>
#include <optional>

#include <fmt/core.h>

#include "base/text.h"
#include "matrix/levels.h"

namespace faultline {
namespace {

// Returns the names of levels that meet the requirements under a model, or nullopt if none do.
using LevelSearch = std::function<std::optional<std::string>(const QuorumModel&)>;

// Prefers a pair whose reads see the writes of their own datacenter.
std::optional<std::string> find_sufficient_pair(const ConsistencyRequirements& requirements,
                                                const QuorumModel& model) {
  std::optional<std::string> first;
  for (const ConsistencyLevel write : levels_by_preference) {
    for (const ConsistencyLevel read : levels_by_preference) {
      if (write == ConsistencyLevel::any || read == ConsistencyLevel::any) continue;
      if (!model.is_attainable(write) || !model.is_attainable(read)) continue;
      if (!requirements.find_unmet(model, {write, read}).empty()) continue;
      std::string phrase = fmt::format("write {} and read {}", get_name(write), get_name(read));
      if (model.compute_overlap(write, read).within_dc > 0) return phrase;
      if (!first) first = std::move(phrase);
    }
  }
  return first;
}

Ring make_ring_with_rack_per_replica(const Replication& replication) {
  Layout layout;
  for (const auto& [dc, factor] : replication.per_dc) {
    for (int rack = 0; rack < factor; ++rack) {
      layout.push_back({dc, std::to_string(rack), {std::ssize(layout)}});
    }
  }
  return make_ring(layout);
}

// Evaluates increasingly large changes to the cluster in the model, without measuring them.
std::string suggest_cluster_change(const MatrixCluster& matrix_cluster, const QuorumModel& model,
                                   const LevelSearch& find_levels) {
  const Replication& current = matrix_cluster.actual.replication;
  if (model.is_degraded()) {
    Ring recovered = make_future_ring(matrix_cluster.actual.ring);
    for (RingNode& node : recovered.nodes) node.up = true;
    if (const auto levels = find_levels(QuorumModel(recovered, current))) {
      return fmt::format("Once every node is up and none is joining or leaving, {} would suffice.",
                         *levels);
    }
  }
  Replication replication;
  for (const std::string& dc : model.get_client_dcs()) {
    replication.per_dc[dc] = current.per_dc.empty() ? current.factor : current.get_dc_factor(dc);
  }
  std::string change = fmt::format("{}a rack for each replica",
                                   current.per_dc.empty() ? "NetworkTopologyStrategy and " : "");
  for (int step = 0; step < 4; ++step) {
    if (step == 1) {
      for (auto& [dc, factor] : replication.per_dc) factor = std::max(factor, 3);
      change = "three replicas, on three racks, in each datacenter";
    } else if (step > 1) {
      replication.per_dc[fmt::format("another {}", step)] = replication.per_dc.begin()->second;
      change = fmt::format("{}, of three racks each",
                           format_count(replication.per_dc.size(), "datacenter"));
    }
    const QuorumModel changed(make_ring_with_rack_per_replica(replication), replication);
    if (const auto levels = find_levels(changed)) {
      return fmt::format("With {}, {} would suffice.", change, *levels);
    }
  }
  return "More racks, replicas or datacenters would not help. Relax a requirement.";
}

// Both phases of a conditional write at SERIAL need as many replicas as QUORUM does.
std::vector<UnmetRequirement> find_serial_outages(const ConsistencyRequirements& requirements,
                                                  const QuorumModel& model) {
  return requirements.find_unmet_availability(model,
                                              {ConsistencyLevel::quorum, ConsistencyLevel::quorum});
}

std::string explain_serial_outage(const UnmetRequirement& outage, const QuorumModel& model) {
  std::string text = fmt::format(
      "Only LWTs at SERIAL do, and SERIAL needs a majority of all replicas: it {}.", outage.text);
  if (outage.scope != OutageScope::dc || model.get_client_dcs().size() == 1) return text;
  if (model.get_client_dcs().size() == 2) {
    text += " SERIAL cannot survive the loss of one of two datacenters.";
  }
  return text + " LOCAL_SERIAL stays available, but is not linearizable once clients fail over.";
}

std::vector<std::string> list_level_independent_remedies(
    const MatrixCluster& matrix_cluster, const QuorumModel& model,
    const ConsistencyRequirements& requirements) {
  const std::vector<UnmetRequirement> serial_outages = find_serial_outages(requirements, model);
  std::vector<std::string> sentences;
  bool is_serial_unavailable = false;
  for (const LevelIndependentRequirement& requirement : requirements.get_level_independent()) {
    const bool is_remedy_unavailable = requirement.requires_serial && !serial_outages.empty();
    sentences.push_back(fmt::format("No consistency level prevents {}. {}", requirement.anomaly,
                                    is_remedy_unavailable
                                        ? explain_serial_outage(serial_outages.back(), model)
                                        : requirement.remedy));
    if (is_remedy_unavailable) is_serial_unavailable = true;
  }
  if (!is_serial_unavailable) return sentences;
  const auto find_serial = [&](const QuorumModel& changed) -> std::optional<std::string> {
    if (!find_serial_outages(requirements, changed).empty()) return std::nullopt;
    return "SERIAL";
  };
  sentences.push_back(suggest_cluster_change(matrix_cluster, model, find_serial));
  return sentences;
}

}  // namespace

std::vector<std::string> list_remedies(const MatrixCluster& matrix_cluster,
                                       const QuorumModel& model,
                                       const ConsistencyRequirements& requirements) {
  if (!requirements.get_level_independent().empty())
    return list_level_independent_remedies(matrix_cluster, model, requirements);
  if (const auto pair = find_sufficient_pair(requirements, model)) {
    return {fmt::format("The lists of levels leave out {}, which would suffice.", *pair)};
  }
  if (const auto pair = find_sufficient_pair(requirements.assume_synced_commit_log(), model)) {
    return {fmt::format("With commitlog_sync set to batch or group, {} would suffice.", *pair)};
  }
  const auto find_pair = [&](const QuorumModel& changed) {
    return find_sufficient_pair(requirements, changed);
  };
  return {suggest_cluster_change(matrix_cluster, model, find_pair)};
}

}  // namespace faultline
