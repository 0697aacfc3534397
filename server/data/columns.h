#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cql/notation.h"
#include "server/data/partition.h"
#include "server/schema/schema.h"

// The mapping between a table's CQL values and its keys and cells.
namespace faultline::server {

// The contents of a collection cell. Set elements have only a `key`; list elements and UDT fields
// have only a `value`.
struct CollectionElement {
  std::string_view key;
  std::string_view value;

  static CollectionElement decode_cell(const Cell& cell);
  std::string encode_element() const;
};

// Returns the cell path of the UDT field with index `field`.
std::string make_field_path(std::size_t field);

// `values` has one value per partition key column. Uses Cassandra's layout, which determines the
// token.
PartitionKey make_partition_key(std::span<const std::string> values);
// Appends `value` of the next clustering `column` to the clustering key or prefix of `row`.
void append_clustering(Row& row, const Column& column, std::string_view value);

// A row of `partition` at time `now`. For a partition with only static cells, `row` is empty.
struct RowView {
  const Table& table;
  const Partition& partition;
  const Row& row;
  Seconds now;

  // Returns the cells of `column`, including deleted and expired ones.
  std::span<const Cell> get_cells(const Column& column) const {
    return (column.is_static() ? partition.statics : row).get_cells(column.id);
  }
  // Returns null if `column` has no live value. The result may point into `scratch`.
  cql::ValueView get_value(const Column& column, std::string& scratch) const;
  cql::Value get_value(const Column& column) const;
};

}  // namespace faultline::server
