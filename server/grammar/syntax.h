#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "server/data/filter.h"
#include "server/schema/schema.h"

// The abstract syntax tree of CQL statements, before name resolution.
namespace faultline::server::syntax {

struct QualifiedName {
  std::string keyspace;  // empty if unqualified
  std::string name;
};

// `frozen<list<int>>` is the name `frozen` with one parameter.
struct TypeName {
  QualifiedName name;
  std::vector<TypeName> parameters;
};

// A value or, in a SELECT, a selector.
struct Expression {
  enum class ExpressionKind : std::uint8_t {
    null,
    string,
    integer,
    floating,
    boolean,
    uuid,
    blob,
    duration,
    marker,  // `text` is its name, if it has one
    list,
    set,  // also `{}`, which may denote an empty map
    map,  // keys and values alternate
    tuple,
    udt_literal,  // field names, as columns, alternate with values
    type_hint,    // (type) part
    cast,         // CAST(part AS type)
    call,         // `text` is the function
    operation,    // `text` is the operator, on one or two parts
    column,
    field,    // part.text
    element,  // part[part]
  };

  ExpressionKind kind = ExpressionKind::null;
  std::string text;
  std::vector<Expression> parts;
  std::vector<TypeName> type;  // one, for a hint or cast
  int marker = 0;              // the index among the statement's bind markers
};

// In a WHERE or IF clause. The left side is a column, an element or field of one, a tuple of
// columns, or a call of token.
struct Relation {
  Expression left;
  RelationOperator op = RelationOperator::equal;
  Expression right;  // for IN, a list or a marker
};

struct Ordering {
  std::string column;
  bool descending = false;
};

struct SelectStatement {
  struct SelectItem {
    Expression selector;
    std::string alias;
  };

  QualifiedName table;
  bool json = false;
  bool distinct = false;
  std::vector<SelectItem> items;  // none for `*`
  std::vector<Relation> where;
  std::vector<std::string> group_by;
  std::vector<Ordering> order_by;
  std::optional<Expression> per_partition_limit;
  std::optional<Expression> limit;
  bool allow_filtering = false;
};

struct Assignment {
  enum class AssignmentOperator : std::uint8_t { set, add, subtract, prepend, remove };

  Expression target;  // a column, or an element or field of one
  AssignmentOperator kind = AssignmentOperator::set;
  Expression value;
};

struct UsingClause {
  std::optional<Expression> timestamp;
  std::optional<Expression> ttl;
};

struct ModificationStatement {
  enum class DmlOperation : std::uint8_t { insert, update, remove };

  DmlOperation action = DmlOperation::insert;
  QualifiedName table;
  std::vector<Assignment> assignments;  // for an INSERT, the key columns' too
  std::optional<Expression> json;
  bool json_default_unset = false;
  std::vector<Relation> where;
  UsingClause attributes;
  std::vector<Relation> conditions;
  std::optional<bool> must_exist;  // IF EXISTS or IF NOT EXISTS
};

// The numbers are those of the native protocol.
enum class BatchKind : std::uint8_t { logged = 0, unlogged = 1, counter = 2 };

struct BatchStatement {
  BatchKind kind = BatchKind::logged;
  UsingClause attributes;
  std::vector<ModificationStatement> statements;
};

struct ColumnDefinition {
  std::string name;
  TypeName type;
  bool is_static = false;
};

struct PrimaryKey {
  std::vector<std::string> partition;
  std::vector<std::string> clustering;
};

// CREATE, ALTER or DROP. Each kind of statement fills only the fields that it has.
struct SchemaStatement {
  enum class DdlOperation : std::uint8_t { create, alter, drop };
  enum class ObjectType : std::uint8_t { keyspace, table, type, index };

  DdlOperation action = DdlOperation::create;
  ObjectType object = ObjectType::table;
  QualifiedName name;
  bool has_existence_guard = false;         // IF EXISTS, or IF NOT EXISTS
  bool has_column_existence_guard = false;  // the same after ADD, DROP or RENAME
  Properties properties;
  std::vector<ColumnDefinition> columns;  // new columns or fields
  std::vector<PrimaryKey> primary_keys;
  std::vector<Ordering> clustering_order;
  std::vector<std::string> dropped_columns;
  std::optional<Timestamp> dropped_at;
  std::vector<std::pair<std::string, std::string>> renames;
  IndexDefinition index;  // of CREATE INDEX, whose `name` is the table's
};

struct UseStatement {
  std::string keyspace;
};

struct TruncateStatement {
  QualifiedName table;
};

struct DescribeStatement {
  std::string object_type;  // `keyspaces`, `table`, ...; empty if only a name is given
  QualifiedName name;
};

struct ParsedStatement {
  std::variant<SelectStatement, ModificationStatement, BatchStatement, SchemaStatement,
               UseStatement, TruncateStatement, DescribeStatement>
      body;
  int marker_count = 0;
};

// Throws `RequestError`.
ParsedStatement parse_cql(std::string_view text);

}  // namespace faultline::server::syntax
