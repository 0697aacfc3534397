#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cql/frame.h"
#include "server/context.h"
#include "server/expressions/compiler.h"
#include "server/statements/coordinator.h"
#include "server/storage/catalog.h"

namespace faultline::server {

// The node components that statements use. They outlive every statement.
struct StatementServices {
  ServerContext& context;
  SchemaCatalog& catalog;
  Coordinator& coordinator;
};

struct QueryOptions {
  ConsistencyLevel level = ConsistencyLevel::one;
  ConsistencyLevel serial = ConsistencyLevel::serial;
  BoundValues bindings;
  std::optional<Timestamp> timestamp;
  std::int32_t page_size = 0;  // 0 or less: all rows at once
  std::string paging_state;
};

// A schema change event, with the strings of the native protocol.
struct SchemaChange {
  std::string_view change;  // CREATED, UPDATED or DROPPED
  std::string_view target;  // KEYSPACE, TABLE or TYPE
  std::string keyspace;
  std::string name;
};

// The views and pointers are valid only during the call that receives the result.
struct StatementResult {
  cql::ResultKind kind = cql::ResultKind::void_result;
  const ColumnSpecs* columns = nullptr;
  std::int32_t row_count = 0;
  std::string_view cells;  // row by row, each as the protocol's [bytes]
  std::string_view paging_state;
  std::string_view keyspace;  // for USE
  const SchemaChange* change = nullptr;
};

// The destination of one request's response. It fits the small-object buffer of `std::function`.
struct ReplyChannel {
  class ResponseSink {
   public:
    virtual ~ResponseSink() = default;
    virtual void send_response(const ReplyChannel& reply, const StatementResult& result) = 0;
    virtual void send_response(const ReplyChannel& reply, const cql::Error& error) = 0;
  };

  void operator()(const StatementResult& result) const { sink->send_response(*this, result); }
  // A null `error` sends a void result.
  void operator()(const cql::Error* error) const {
    if (error == nullptr) {
      sink->send_response(*this, StatementResult());
    } else {
      sink->send_response(*this, *error);
    }
  }

  ResponseSink* sink = nullptr;
  std::uint32_t connection = 0;
  std::int16_t stream = 0;
  bool skip_metadata = false;
};

// A statement, checked and planned against one version of the schema.
class StatementPlan : public std::enable_shared_from_this<StatementPlan> {
 public:
  virtual ~StatementPlan() = default;

  // Requires a validated value for each of `variables`. Either throws `RequestError` or calls
  // `reply` exactly once, possibly synchronously.
  virtual void execute_statement(StatementServices& services, QueryOptions request,
                                 ReplyChannel reply) const = 0;

  ColumnSpecs variables;
  ColumnSpecs result_columns;    // of a SELECT
  std::vector<int> key_markers;  // indexes of the partition key's variables, if it is bound
};
using StatementPtr = std::shared_ptr<const StatementPlan>;

// Resolves the keyspace and table names of a statement. Its methods throw `RequestError`.
struct NameResolver {
  const Schema& schema;
  const std::string& current_keyspace;  // empty before any USE

  const std::string& resolve_keyspace_name(const syntax::QualifiedName& name) const;
  // These also resolve the system keyspaces.
  const Keyspace& resolve_keyspace(const std::string& name) const;
  TablePtr resolve_table(const syntax::QualifiedName& name) const;
};

// Throws `RequestError`.
StatementPtr prepare_statement(std::string_view text, const NameResolver& resolver);

// Throws `RequestError` for a system keyspace.
void require_user_keyspace(const std::string& keyspace);

}  // namespace faultline::server
