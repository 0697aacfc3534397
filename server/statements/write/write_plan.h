#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "server/statements/write/modification.h"

namespace faultline::server {

// The plan of an INSERT, UPDATE or DELETE, or of a BATCH of them.
class WritePlan : public StatementPlan {
 public:
  // These throw `RequestError`.
  WritePlan(const syntax::ModificationStatement& parsed, const NameResolver& resolver,
            std::size_t marker_count);
  WritePlan(const syntax::BatchStatement& parsed, const NameResolver& resolver,
            std::size_t marker_count);

  void execute_statement(StatementServices& services, QueryOptions request,
                         ReplyChannel reply) const override;

  std::vector<std::shared_ptr<const ModificationPlan>> parts;
  std::optional<syntax::BatchKind> batch;
  Term timestamp;  // of the batch
};

// The bound statements and options of one write request.
struct WriteJob {
  std::vector<BoundModification> parts;
  std::optional<syntax::BatchKind> batch;
  ConsistencyLevel level = ConsistencyLevel::one;
  ConsistencyLevel serial = ConsistencyLevel::serial;
  std::optional<Timestamp> timestamp;  // default for `parts` without USING TIMESTAMP
};

// Each either throws `RequestError` or replies once.
void run_write(StatementServices& services, WriteJob job, ReplyChannel reply);
void run_conditional_write(StatementServices& services, WriteJob job, ReplyChannel reply);

}  // namespace faultline::server
