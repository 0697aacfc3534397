#include "server/statements/restrictions.h"

#include <algorithm>

#include "base/contains.h"
#include "base/text.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using syntax::Expression;
using syntax::Relation;
using ExpressionKind = Expression::ExpressionKind;

[[noreturn]] void throw_filtering_required() {
  throw_invalid_request(
      "Cannot execute this query as it might involve data filtering and thus may have "
      "unpredictable performance. If you want to execute this query despite the performance "
      "unpredictability, use ALLOW FILTERING");
}

void compile_operand(ExpressionCompiler& compiler, const Relation& relation, const cql::Type& type,
                     const std::string& name, Restriction& restriction) {
  const Expression& right = relation.right;
  if (relation.op != RelationOperator::in) {
    restriction.value = compiler.compile_value(right, type, name);
  } else if (right.parts.size() == 1 && !restriction.is_tuple) {
    restriction.op = RelationOperator::equal;
    restriction.value = compiler.compile_value(right.parts[0], type, name);
  } else {
    restriction.value = compiler.compile_in_list(right, type, name);
  }
}

Restriction compile_column_restriction(ExpressionCompiler& compiler, const Relation& relation) {
  const Expression& left = relation.left;
  if (left.kind == ExpressionKind::field)
    throw_request_error(cql::ErrorCode::syntax, "A field cannot be restricted");
  const bool is_entry = left.kind == ExpressionKind::element;
  const Column& column = get_column(compiler.get_table(), (is_entry ? left.parts[0] : left).text);
  Restriction restriction{.columns = {&column}, .op = relation.op};
  if (is_entry) {
    if (column.type.id != TypeId::map || column.type.frozen ||
        relation.op != RelationOperator::equal) {
      throw_invalid_request("Only an entry of a non-frozen map can be restricted, and only by =");
    }
    restriction.op = RelationOperator::entry;
    restriction.key = compiler.compile_value(left.parts[1], column.type.parameters[0],
                                             "key(" + column.name + ")");
  } else if (is_multi_cell(column.type) && !restriction.is_containment()) {
    throw_invalid_request("Collection column '{}' ({}) cannot be restricted by this relation",
                          column.name, cql::get_name(column.type));
  }
  std::string name = column.name;
  if (restriction.is_containment()) {
    name = (relation.op == RelationOperator::contains_key ? "key(" : "value(") + column.name + ")";
  }
  compile_operand(compiler, relation, get_operand_type(column.type, restriction.op, column.name),
                  name, restriction);
  return restriction;
}

Restriction compile_tuple_restriction(ExpressionCompiler& compiler, const Relation& relation) {
  Restriction restriction{.is_tuple = true, .op = relation.op};
  if (restriction.is_containment())
    throw_invalid_request("CONTAINS cannot be used for multi-column relations");
  cql::Type tuple{TypeId::tuple};
  std::vector<std::string> column_names;
  for (const Expression& part : relation.left.parts) {
    const Column& column = get_column(compiler.get_table(), part.text);
    const bool is_consecutive =
        column_names.empty() || column.position == restriction.columns.back()->position + 1;
    if (column.kind != ColumnKind::clustering || !is_consecutive) {
      throw_invalid_request("Multi-column relations take clustering columns, in order, but got {}",
                            column.name);
    }
    restriction.columns.push_back(&column);
    tuple.parameters.push_back(column.type);
    column_names.push_back(column.name);
  }
  compile_operand(compiler, relation, tuple, "(" + join_text(column_names, ",") + ")", restriction);
  return restriction;
}

Restriction compile_token_restriction(ExpressionCompiler& compiler, const Relation& relation) {
  Restriction restriction{.op = relation.op};
  for (const Column& column : compiler.get_table().get_partition_key_columns())
    restriction.columns.push_back(&column);
  const bool is_key = std::ranges::equal(relation.left.parts, restriction.columns, {},
                                         &Expression::text, &Column::name);
  if (!is_key || restriction.is_containment()) {
    throw_invalid_request(
        "The token() function must be applied to all partition key components, in order");
  }
  restriction.value =
      compiler.compile_value(relation.right, {TypeId::bigint}, "partition key token");
  return restriction;
}

// A column takes one restriction, or a lower and an upper bound, or any number of CONTAINS.
void add_restriction(std::vector<Restriction>& restrictions, Restriction added) {
  for (const Restriction& other : restrictions) {
    const auto shared = std::ranges::find_first_of(other.columns, added.columns);
    if (shared == other.columns.end() || (other.is_containment() && added.is_containment()))
      continue;
    if (!other.is_slice() || !added.is_slice() || other.columns[0] != added.columns[0] ||
        other.is_lower_bound() == added.is_lower_bound()) {
      throw_invalid_request(
          "{} cannot be restricted by more than one relation, but for a start and an end",
          (*shared)->name);
    }
  }
  const auto get_position = [](const Restriction& restriction) {
    return restriction.columns[0]->position;
  };
  const auto insertion_point =
      std::ranges::upper_bound(restrictions, get_position(added), {}, get_position);
  restrictions.insert(insertion_point, std::move(added));
}

std::size_t count_equality_columns(const std::vector<Restriction>& restrictions) {
  std::size_t count = 0;
  for (const Restriction& restriction : restrictions)
    count += restriction.is_equality() ? restriction.columns.size() : 0;
  return count;
}

bool supports_restriction(const IndexDefinition& index, const Column& column,
                          const Restriction& restriction) {
  if (index.column != column.name) return false;
  if (restriction.op == RelationOperator::contains) return index.target == "values";
  if (restriction.op == RelationOperator::contains_key) return index.target == "keys";
  if (restriction.op == RelationOperator::entry) return index.target == "entries";
  if (restriction.op == RelationOperator::equal) return true;
  const TypeId type = column.type.id;
  const bool has_ranges = column.type.parameters.empty() && type != TypeId::text &&
                          type != TypeId::ascii && type != TypeId::boolean && type != TypeId::uuid;
  return index.storage_attached && has_ranges && restriction.is_slice() && !restriction.is_tuple;
}

}  // namespace

const cql::Type& get_operand_type(const cql::Type& type, RelationOperator op,
                                  const std::string& name) {
  if (op == RelationOperator::contains_key) {
    if (type.id != TypeId::map)
      throw_invalid_request("Cannot use CONTAINS KEY on non-map column {}", name);
    return type.parameters.front();
  }
  if (op >= RelationOperator::contains) {
    if (!cql::is_collection(type.id))
      throw_invalid_request("Cannot use CONTAINS on non-collection column {}", name);
    return type.parameters.back();
  }
  if (Restriction{.op = op}.is_slice() && contains_type(type, TypeId::duration)) {
    throw_invalid_request("Slice restrictions are not supported on durations");
  }
  return type;  // NOLINT(bugprone-return-const-ref-from-parameter): types live in the schema
}

StatementRestrictions::StatementRestrictions(ExpressionCompiler& compiler,
                                             const std::vector<Relation>& where)
    : table_(&compiler.get_table()) {
  constexpr std::size_t max_relation_count = 1000;
  if (where.size() > max_relation_count)
    throw_invalid_request("A WHERE clause may have {} relations", max_relation_count);
  for (const Relation& relation : where) {
    if (relation.op == RelationOperator::not_equal) {
      throw_invalid_request("Unsupported \"!=\" relation on {}",
                            format_display_name(relation.left));
    }
    if (relation.left.kind == ExpressionKind::call) {
      add_restriction(tokens_, compile_token_restriction(compiler, relation));
      continue;
    }
    Restriction restriction = relation.left.kind == ExpressionKind::tuple
                                  ? compile_tuple_restriction(compiler, relation)
                                  : compile_column_restriction(compiler, relation);
    const ColumnKind kind = restriction.columns[0]->kind;
    if (kind == ColumnKind::partition_key) {
      add_restriction(partition_, std::move(restriction));
    } else if (kind == ColumnKind::clustering) {
      add_restriction(clustering_, std::move(restriction));
    } else {
      add_restriction(non_key_, std::move(restriction));
    }
  }
  int position = 0;
  for (const Restriction& restriction : clustering_) {
    if (restriction.is_containment() || restriction.columns[0]->position != position) break;
    if (!restriction.is_slice()) position = restriction.columns.back()->position + 1;
    ++slice_restriction_count_;
  }
}

void StatementRestrictions::plan_write(bool may_delete_ranges, bool only_statics) {
  if (!tokens_.empty())
    throw_invalid_request("The token function cannot be used in WHERE clauses of writes");
  if (!has_full_partition_key()) {
    throw_invalid_request("Some partition key parts are missing, or are not restricted by = or IN");
  }
  if (only_statics && restricts_clustering()) {
    throw_invalid_request(
        "Invalid restrictions on clustering columns since only static columns are modified");
  }
  if (!may_delete_ranges && !only_statics && !has_full_clustering_key()) {
    throw_invalid_request("Some clustering keys are missing, or are not restricted by = or IN");
  }
  if (slice_restriction_count_ < clustering_.size()) {
    throw_invalid_request(
        "PRIMARY KEY column \"{}\" cannot be restricted unless those before it are, by = or IN",
        clustering_[slice_restriction_count_].columns[0]->name);
  }
  if (!non_key_.empty()) {
    throw_invalid_request("Non PRIMARY KEY columns found in where clause: {}",
                          non_key_[0].columns[0]->name);
  }
}

void StatementRestrictions::plan_select(bool allow_filtering) {
  const bool filters_keys = !partition_.empty() && !has_full_partition_key();
  const bool filters_rows = slice_restriction_count_ < clustering_.size();
  const bool has_index =
      is_any_indexed(partition_) || is_any_indexed(clustering_) || is_any_indexed(non_key_);
  is_range_ = !has_full_partition_key();

  // Without ALLOW FILTERING, a single index must serve all of these restrictions.
  std::vector<Restriction> index_candidates;
  const auto add_candidates = [&](const std::vector<Restriction>& restrictions) {
    index_candidates.insert(index_candidates.end(), restrictions.begin(), restrictions.end());
  };
  if (filters_keys) add_candidates(partition_);
  uses_index_ = has_index && (filters_keys || filters_rows || (is_range_ && tokens_.empty()) ||
                              (is_range_ && is_any_indexed(clustering_)));
  if (uses_index_ || filters_rows) add_candidates(clustering_);
  add_candidates(non_key_);
  uses_index_ |= has_index && !non_key_.empty();

  if (uses_index_ && has_partition_key_in_relation()) {
    throw_invalid_request(
        "Select on indexed columns and with IN clause for the PRIMARY KEY are not supported");
  }
  const bool avoids_filtering = index_candidates.empty() ? !is_range_ || clustering_.empty()
                                                         : is_served_by_one_index(index_candidates);
  if (!allow_filtering && !avoids_filtering) throw_filtering_required();

  // Cassandra would pass such a slice to its column's index as a filter.
  for (const Restriction& slice : clustering_) {
    if (!slice.is_tuple || !slice.is_slice() || !(filters_rows || is_range_)) continue;
    if (find_index({.columns = slice.columns, .op = slice.op}) != nullptr) {
      throw_invalid_request("Multi-column slice restrictions cannot be used for filtering");
    }
  }

  if (filters_keys) filtered_ = partition_;
  filtered_.insert(filtered_.end(), clustering_.begin() + slice_restriction_count_,
                   clustering_.end());
  filtered_.insert(filtered_.end(), non_key_.begin(), non_key_.end());
  for (const Restriction& restriction : filtered_) {
    const bool is_simple =
        restriction.op == RelationOperator::equal ||
        (restriction.op == RelationOperator::in && restriction.columns.size() == 1);
    if (restriction.is_tuple && !is_simple) {
      throw_invalid_request("Multi-column slice and IN restrictions cannot be used for filtering");
    }
  }
}

const IndexDefinition* StatementRestrictions::find_index(const Restriction& restriction) const {
  for (const IndexDefinition& index : table_->indexes) {
    for (const Column* column : restriction.columns) {
      if (supports_restriction(index, *column, restriction)) return &index;
    }
  }
  return nullptr;
}

bool StatementRestrictions::is_any_indexed(const std::vector<Restriction>& restrictions) const {
  return std::ranges::any_of(restrictions, [this](const Restriction& restriction) {
    return find_index(restriction) != nullptr;
  });
}

// A table's storage-attached indexes count as a single index.
bool StatementRestrictions::is_served_by_one_index(
    const std::vector<Restriction>& restrictions) const {
  return std::ranges::all_of(restrictions, [&](const Restriction& restriction) {
    const IndexDefinition* index = find_index(restriction);
    return index != nullptr && (index->storage_attached || restrictions.size() == 1);
  });
}

bool StatementRestrictions::uses_storage_attached_index() const {
  return std::ranges::any_of(filtered_, [this](const Restriction& restriction) {
    const IndexDefinition* index = find_index(restriction);
    return index != nullptr && index->storage_attached;
  });
}

bool StatementRestrictions::has_in_relation(const std::vector<Restriction>& restrictions) {
  return contains(restrictions, RelationOperator::in, &Restriction::op);
}

bool StatementRestrictions::restricts_regular_columns() const {
  return std::ranges::any_of(non_key_, [](const Restriction& restriction) {
    return !restriction.columns[0]->is_static();
  });
}

bool StatementRestrictions::has_full_partition_key() const {
  return count_equality_columns(partition_) == table_->partition_key_size;
}

bool StatementRestrictions::has_full_clustering_key() const {
  return count_equality_columns(clustering_) == table_->clustering_size;
}

bool StatementRestrictions::has_equality_restriction(const Column& column) const {
  return std::ranges::any_of(column.kind == ColumnKind::clustering ? clustering_ : partition_,
                             [&](const Restriction& restriction) {
                               return restriction.op == RelationOperator::equal &&
                                      contains(restriction.columns, &column);
                             });
}

std::vector<const Column*> StatementRestrictions::get_filtered_columns() const {
  std::vector<const Column*> columns;
  columns.reserve(non_key_.size());
  for (const Restriction& restriction : non_key_) columns.push_back(restriction.columns[0]);
  return columns;
}

std::vector<int> StatementRestrictions::get_key_markers() const {
  if (!has_full_partition_key()) return {};
  std::vector<int> marker_indexes;
  for (const Restriction& restriction : partition_) {
    if (restriction.op != RelationOperator::equal || restriction.value.marker < 0) return {};
    marker_indexes.push_back(restriction.value.marker);
  }
  return marker_indexes;
}

}  // namespace faultline::server
