#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/schema/schema.h"
#include "server/storage/store.h"

namespace faultline::server {

// A node's current schema. Persists it in the store, and passes the set of tables to the store.
class SchemaCatalog {
 public:
  // `is_local` is true for a DDL statement on this node, and false for a merge of a peer's schema.
  using SchemaListener = std::function<void(const Schema& before, bool is_local)>;

  explicit SchemaCatalog(Store& store);

  // References into the schema are valid until the next change.
  const Schema& get_schema() const { return schema_; }
  // Returns null if the table `id` was dropped or has not yet propagated to this node.
  const TablePtr& find_table(TableId id) const;
  const std::map<TableId, TablePtr>& get_tables() const { return tables_; }

  // 16 bytes that are equal on nodes with equal schemas.
  const std::string& get_version() const { return version_; }
  // Incremented by each change, for cache invalidation.
  std::uint64_t get_generation() const { return generation_; }

  // Returns the serialized schema, which a peer passes to `merge_schema`.
  const std::string& get_encoded_schema() const { return encoded_; }
  // Throws MalformedBytesError.
  void merge_schema(std::string_view encoded);
  // Applies a local DDL change. Calls `done` when it is durable.
  void update_schema(Schema schema, StatusCallback done);

  // `listener` is called synchronously after each change.
  void add_listener(SchemaListener listener) { listeners_.push_back(std::move(listener)); }

 private:
  void install_schema(Schema schema);
  void commit_schema(Schema schema, bool is_local, StatusCallback done);

  Store& store_;
  Schema schema_;
  std::map<TableId, TablePtr> tables_;
  std::string encoded_;
  std::string version_;
  std::uint64_t generation_ = 0;
  std::vector<SchemaListener> listeners_;
};

}  // namespace faultline::server
