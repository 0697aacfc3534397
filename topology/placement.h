#pragma once

#include <span>
#include <vector>

#include "base/node.h"
#include "topology/replication.h"
#include "topology/token.h"

namespace faultline {

// The replicas of each token range of one keyspace, as Cassandra's strategies select them.
class Placement {
 public:
  Placement(const Layout& layout, const Replication& replication);

  // The ranges between adjacent tokens are indexed in the order of their end tokens.
  std::size_t get_range_count() const { return ends_.size(); }
  TokenRange get_range(std::size_t index) const;
  std::size_t find_range_index(Token token) const;

  // Returns the replicas in the strategy's selection order. Empty if no node has a token.
  std::span<const NodeId> get_range_replicas(std::size_t index) const {
    return std::span(replicas_).subspan(index * replica_count_, replica_count_);
  }
  std::span<const NodeId> get_replicas(Token token) const {
    return get_range_replicas(find_range_index(token));
  }

 private:
  std::vector<Token> ends_;
  std::size_t replica_count_ = 0;  // the same for every range
  NodeIds replicas_;
};

}  // namespace faultline
