#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "server/statements/select/result_set_builder.h"

namespace faultline::server {

// One execution of a SELECT: reads until the page is full, LIMIT is reached or the data ends.
class SelectExecutor : public std::enable_shared_from_this<SelectExecutor> {
 public:
  // Throws `RequestError`.
  SelectExecutor(std::shared_ptr<const SelectPlan> plan, StatementServices& services,
                 QueryOptions request, ReplyChannel reply);

  void start_query() { advance_query(); }

 private:
  // One partition, or the token span, that the statement reads.
  struct ReadSource {
    std::optional<PartitionKey> key;
    std::optional<ReadResult> result;
  };

  void bind_values(const EvaluationContext& scope);
  void restore_paging_state(std::string_view paging_state);
  std::string encode_paging_state() const;

  void advance_query();
  void process_current_source();
  void read_source(std::size_t source, const std::optional<ReadPosition>& after);
  std::uint32_t compute_read_limit() const;
  // These return whether more rows are needed.
  bool consume_rows(const Partition& partition, bool is_complete);
  bool consume_rows(const Partition& partition, const Row& row);
  void finish_page(bool more_pages);

  std::shared_ptr<const SelectPlan> plan_;
  StatementServices& services_;
  QueryOptions request_;
  ReplyChannel reply_;
  ResultSetBuilder rows_;
  ReadCommand command_;  // template; `read_source` sets the key, position and limit
  std::vector<ReadSource> sources_;
  std::size_t current_index_ = 0;
  std::size_t requested_count_ = 0;
  int reread_count_ = 0;

  // These count result rows, not stored rows.
  std::uint32_t limit_ = no_limit;
  std::uint32_t remaining_row_count_ = no_limit;
  std::uint32_t remaining_page_row_count_ = no_limit;
  std::uint32_t per_partition_limit_ = no_limit;
  std::uint32_t partition_row_count_ = 0;  // in the partition of `last_position_`
  ReadPosition last_position_;             // the last row consumed
  std::optional<ReadPosition> resume_after_;

  bool is_advancing_ = false;
  bool is_finished_ = false;
};

}  // namespace faultline::server
