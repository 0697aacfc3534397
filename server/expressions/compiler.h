#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/expressions/term.h"
#include "server/grammar/syntax.h"

namespace faultline::server {

// Metadata of a bind marker or a result column.
struct ColumnSpec {
  std::string keyspace;
  std::string table;
  std::string name;
  cql::Type type;

  bool operator==(const ColumnSpec&) const = default;
};
using ColumnSpecs = std::vector<ColumnSpec>;

// Looks up user-defined types in `keyspace`, which may be null. Throws `RequestError`.
cql::Type resolve_type(const syntax::TypeName& name, const Keyspace* keyspace);

// Throws `RequestError` if `table` has no column `name`.
const Column& get_column(const Table& table, const std::string& name);

// Returns Cassandra's name for the result column of an unaliased `expression`.
std::string format_display_name(const syntax::Expression& expression);

// Compiles the expressions of a single-table statement into terms. Throws `RequestError`.
class ExpressionCompiler {
 public:
  // Records the metadata of each compiled bind marker in `variables`.
  ExpressionCompiler(const Table& table, const Keyspace* keyspace, ColumnSpecs& variables)
      : table_(table), keyspace_(keyspace), variables_(variables) {}

  // Compiles a value of the expected `type`. An anonymous bind marker is named `name`.
  Term compile_value(const syntax::Expression& expression, const cql::Type& type,
                     const std::string& name);
  // Compiles an `expression` with an intrinsic type. Literals require `infer_literal_types`.
  Term compile_selector(const syntax::Expression& expression, bool infer_literal_types = false);
  // Compiles the right-hand side of IN as a list of `type`.
  Term compile_in_list(const syntax::Expression& expression, const cql::Type& type,
                       const std::string& name);

  const Table& get_table() const { return table_; }

  // The columns and aggregate functions used by the selectors compiled so far.
  std::set<const Column*> columns_read;
  std::vector<AggregateFunction> aggregates;

 private:
  Term compile_marker(const syntax::Expression& marker, const cql::Type& type,
                      const std::string& name);
  Term compile_composite(const syntax::Expression& literal, const cql::Type& type,
                         const std::string& name);
  Term compile_udt_literal(const syntax::Expression& literal, const cql::Type& type,
                           const std::string& name);
  Term compile_column(const std::string& name);
  Term compile_element(const syntax::Expression& element);
  Term compile_arithmetic(const syntax::Expression& operation, const cql::Type* expected_type);

  const Table& table_;
  const Keyspace* keyspace_;
  ColumnSpecs& variables_;
};

// Returns whether `expression` has a type independent of its context, unlike a literal or a marker.
bool has_intrinsic_type(const syntax::Expression& expression);

}  // namespace faultline::server
