#include "server/statements/statement.h"

#include "server/statements/define/schema_statement.h"
#include "server/statements/select/select_plan.h"
#include "server/statements/write/write_plan.h"
#include "server/system/describe.h"
#include "server/system/tables.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

class UsePlan : public StatementPlan {
 public:
  explicit UsePlan(std::string keyspace) : keyspace_(std::move(keyspace)) {}

  void execute_statement(StatementServices&, QueryOptions, ReplyChannel reply) const override {
    reply({.kind = cql::ResultKind::set_keyspace, .keyspace = keyspace_});
  }

 private:
  std::string keyspace_;
};

class TruncatePlan : public StatementPlan {
 public:
  explicit TruncatePlan(TablePtr table) : table_(std::move(table)) {
    require_user_keyspace(table_->keyspace);
  }

  void execute_statement(StatementServices& services, QueryOptions,
                         ReplyChannel reply) const override {
    services.coordinator.truncate_table(table_, reply);
  }

 private:
  TablePtr table_;
};

struct StatementPlanner {
  StatementPtr operator()(const syntax::SelectStatement& select) const {
    return std::make_shared<SelectPlan>(select, resolver, marker_count);
  }
  StatementPtr operator()(const syntax::ModificationStatement& modification) const {
    return std::make_shared<WritePlan>(modification, resolver, marker_count);
  }
  StatementPtr operator()(const syntax::BatchStatement& batch) const {
    return std::make_shared<WritePlan>(batch, resolver, marker_count);
  }
  StatementPtr operator()(const syntax::SchemaStatement& definition) const {
    return plan_schema_statement(definition, resolver);
  }
  StatementPtr operator()(const syntax::UseStatement& use) const {
    return std::make_shared<UsePlan>(resolver.resolve_keyspace(use.keyspace).name);
  }
  StatementPtr operator()(const syntax::TruncateStatement& truncate) const {
    return std::make_shared<TruncatePlan>(resolver.resolve_table(truncate.table));
  }
  StatementPtr operator()(const syntax::DescribeStatement& describe) const {
    return plan_describe(describe, resolver);
  }

  const NameResolver& resolver;
  std::size_t marker_count;
};

}  // namespace

const std::string& NameResolver::resolve_keyspace_name(const syntax::QualifiedName& name) const {
  if (!name.keyspace.empty()) return name.keyspace;
  if (current_keyspace.empty()) {
    throw_invalid_request(
        "No keyspace has been specified. USE a keyspace, or explicitly specify keyspace.table");
  }
  return current_keyspace;
}

const Keyspace& NameResolver::resolve_keyspace(const std::string& name) const {
  if (const Keyspace* user_keyspace = schema.find_keyspace(name)) return *user_keyspace;
  if (const Keyspace* system = get_system_schema().find_keyspace(name)) return *system;
  if (is_system_keyspace(name)) throw_unsupported("the keyspace " + name);
  throw_invalid_request("Keyspace '{}' does not exist", name);
}

TablePtr NameResolver::resolve_table(const syntax::QualifiedName& name) const {
  const Keyspace& owner = resolve_keyspace(resolve_keyspace_name(name));
  const auto found = owner.tables.find(name.name);
  if (found == owner.tables.end()) throw_invalid_request("table {} does not exist", name.name);
  return found->second;
}

StatementPtr prepare_statement(std::string_view text, const NameResolver& resolver) {
  constexpr std::size_t max_marker_count = 65'535;
  const syntax::ParsedStatement statement = syntax::parse_cql(text);
  const auto marker_count = static_cast<std::size_t>(statement.marker_count);
  if (marker_count > max_marker_count)
    throw_invalid_request("A statement may have {} markers", max_marker_count);
  return std::visit(StatementPlanner{resolver, marker_count}, statement.body);
}

void require_user_keyspace(const std::string& keyspace) {
  if (!is_system_keyspace(keyspace)) return;
  throw_request_error(cql::ErrorCode::unauthorized, "{} keyspace is not user-modifiable.",
                      keyspace);
}

}  // namespace faultline::server
