#include "checker/txn/edge_evidence.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace faultline::txn {
namespace {

class EvidenceCollector {
 public:
  EvidenceCollector(const TransactionHistory& history, const HistoryObservations& observations,
                    const WitnessFormatter& formatter)
      : history_(history), observations_(observations), formatter_(formatter) {}

  std::vector<std::uint32_t> collect_evidence(const Cycle& cycle) {
    for (const DependencyEdge& edge : cycle) included_.insert(edge.from);
    for (const DependencyEdge& edge : cycle) {
      if (history_.is_list_append && edge.kind == EdgeKind::ww) add_list_order(edge);
      if (edge.timing == OrderingConstraint::realtime && edge.kind != EdgeKind::realtime)
        add_version_order(edge);
      if (edge.kind != EdgeKind::wr) add_confirming_read(edge.from);
    }
    return std::move(steps_);
  }

 private:
  const Transaction& get_transaction(std::uint32_t step) const {
    return history_.transactions[formatter_.get_transaction_index(step)];
  }
  const KeyObservations& get_key(std::uint32_t step) const {
    return observations_.keys[observations_.key_indexes.at(history_.steps[step].key)];
  }

  void add_step(std::uint32_t step) {
    if (included_.insert(formatter_.get_transaction_index(step)).second) steps_.push_back(step);
  }

  void add_confirming_read(std::uint32_t transaction) {
    const auto read = observations_.confirming_reads.find(transaction);
    if (read != observations_.confirming_reads.end()) add_step(read->second);
  }

  // Any read that contains the earlier append shows that the later one does not precede it.
  void add_list_order(const DependencyEdge& edge) {
    const KeyObservations& key = get_key(edge.from_step);
    const std::size_t index = std::ranges::find(key.order, edge.from_step) - key.order.begin();
    const auto get_rank = [&](std::uint32_t read) {
      return std::pair(!included_.contains(formatter_.get_transaction_index(read)),
                       get_transaction(read).end);
    };
    std::uint32_t best_read = key.longest_read;
    for (const ExternalRead& external_read : key.external_reads) {
      if (history_.steps[external_read.read].count > index &&
          get_rank(external_read.read) < get_rank(best_read))
        best_read = external_read.read;
    }
    add_step(best_read);
  }

  // Real time orders two versions of a register if a write or read of the older one ended before a
  // write or read of the newer one began.
  void add_version_order(const DependencyEdge& edge) {
    const KeyObservations& key = get_key(edge.from_step);
    const std::uint32_t older_write =
        edge.kind == EdgeKind::ww
            ? edge.from_step
            : std::ranges::find(key.external_reads, edge.from_step, &ExternalRead::read)->write;
    std::uint32_t first_ended = older_write;
    std::uint32_t last_begun = edge.to_step;
    for (const ExternalRead& external_read : key.external_reads) {
      const Transaction& reader = get_transaction(external_read.read);
      if (external_read.write == older_write && reader.end < get_transaction(first_ended).end)
        first_ended = external_read.read;
      if (external_read.write == edge.to_step && reader.begin > get_transaction(last_begun).begin)
        last_begun = external_read.read;
    }
    // The edge's own transactions are preferred where they suffice.
    if (get_transaction(first_ended).end < get_transaction(edge.to_step).begin)
      last_begun = edge.to_step;
    if (get_transaction(edge.from_step).end < get_transaction(last_begun).begin)
      first_ended = edge.from_step;
    add_step(first_ended);
    add_step(last_begun);
  }

  const TransactionHistory& history_;
  const HistoryObservations& observations_;
  const WitnessFormatter& formatter_;
  absl::flat_hash_set<std::uint32_t> included_;  // transactions
  std::vector<std::uint32_t> steps_;
};

}  // namespace

std::vector<std::uint32_t> find_edge_evidence(const TransactionHistory& history,
                                              const HistoryObservations& observations,
                                              const WitnessFormatter& formatter,
                                              const Cycle& cycle) {
  return EvidenceCollector(history, observations, formatter).collect_evidence(cycle);
}

}  // namespace faultline::txn
