#pragma once

#include <optional>
#include <string>

#include "cql/type.h"
#include "server/grammar/syntax.h"

namespace faultline::workload_file {

// A column's type in the table copy, where a blob replaces each user-defined type.
struct CopiedColumnType {
  std::string cql;
  std::string pattern;  // of its values: see history/byte_pattern.h
  std::optional<cql::TypeId> scalar;
  bool is_single_cell = true;  // a write replaces the entire value
  bool has_substitute = false;
};

CopiedColumnType resolve_column_type(const server::syntax::TypeName& type);

}  // namespace faultline::workload_file
