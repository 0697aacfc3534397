#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "server/statements/statement.h"

namespace faultline::server {

// A node's prepared statements, which all connections share. Both methods throw `RequestError`.
class PreparedStatementCache {
 public:
  explicit PreparedStatementCache(const SchemaCatalog& catalog) : catalog_(catalog) {}

  // Prepares `text` and returns the statement ID, which is the same on every node.
  std::string add_statement(std::string_view text, const std::string& keyspace);
  // Returns the statement `id`, replanned if the schema has changed. If its marker or result
  // metadata changed, throws an Unprepared error so that the client fetches the new metadata.
  const StatementPtr& find(std::string_view id);

 private:
  struct CacheEntry {
    std::string text;
    std::string keyspace;
    StatementPtr statement;
    std::uint64_t generation = 0;  // of the schema that it was planned for
  };

  bool replan_entry(CacheEntry& entry) const;

  const SchemaCatalog& catalog_;
  NameMap<CacheEntry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace faultline::server
