#include "server/frontend/prepared_statement_cache.h"

#include "server/data/encoding.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

// Above this size the cache is cleared, and clients re-prepare the statements that they still use.
constexpr std::size_t max_cache_bytes = 16 << 20;
constexpr std::size_t bytes_per_entry = 1024;

}  // namespace

std::string PreparedStatementCache::add_statement(std::string_view text,
                                                  const std::string& keyspace) {
  CacheEntry entry{std::string(text), keyspace,
                   prepare_statement(text, {catalog_.get_schema(), keyspace}),
                   catalog_.get_generation()};
  const std::uint64_t keyspace_hash = hash_bytes(keyspace);
  std::string id =
      to_bytes(hash_bytes(text, keyspace_hash)) + to_bytes(hash_bytes(keyspace + entry.text));
  if (bytes_ > max_cache_bytes) {
    entries_.clear();
    bytes_ = 0;
  }
  if (entries_.insert_or_assign(id, std::move(entry)).second)
    bytes_ += text.size() + bytes_per_entry;
  return id;
}

const StatementPtr& PreparedStatementCache::find(std::string_view id) {
  const auto found = entries_.find(id);
  if (found != entries_.end()) {
    CacheEntry& entry = found->second;
    if (entry.generation == catalog_.get_generation() || replan_entry(entry))
      return entry.statement;
    bytes_ -= entry.text.size() + bytes_per_entry;
    entries_.erase(found);
  }
  throw RequestError({.code = cql::ErrorCode::unprepared,
                      .message = "Prepared query not found on this node",
                      .statement_id = std::string(id)});
}

bool PreparedStatementCache::replan_entry(CacheEntry& entry) const {
  try {
    StatementPtr replanned = prepare_statement(entry.text, {catalog_.get_schema(), entry.keyspace});
    if (replanned->variables != entry.statement->variables ||
        replanned->result_columns != entry.statement->result_columns) {
      return false;
    }
    entry.statement = std::move(replanned);
    entry.generation = catalog_.get_generation();
    return true;
  } catch (const RequestError&) {
    return false;
  }
}

}  // namespace faultline::server
