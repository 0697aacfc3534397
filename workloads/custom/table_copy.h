#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "workloads/custom/columns.h"

namespace faultline::workload_file {

// A user's table definition, and the statement that creates the test's copy of it.
struct TableCopy {
  struct Column {
    std::string name;
    CopiedColumnType type;
    bool is_static = false;
    bool is_key = false;
  };

  // Parses the output of DESCRIBE for one table. Throws InputError and server::RequestError.
  explicit TableCopy(std::string_view description);

  // Throws InputError if there is none.
  const Column& get_column(const std::string& column_name) const;

  server::syntax::QualifiedName original_name;
  std::string name;  // of the copy
  std::vector<Column> columns;
  server::syntax::PrimaryKey key;
  std::string create_statement;  // without options
  std::string clustering_order;  // the option, if it has one
  Settings options;
  std::vector<std::string> omitted_features;  // descriptions of what the copy lacks
};

// A table option's value, as `--set` takes it.
std::string format_option_value(const server::Property& property);

}  // namespace faultline::workload_file
