#include "server/storage/catalog.h"

#include <utility>

#include "server/data/encoding.h"

namespace faultline::server {
namespace {

constexpr std::string_view state_key = "schema";

// Drivers expect a UUID of version 3.
std::string compute_schema_version(std::string_view encoded) {
  std::string uuid = to_bytes(hash_bytes(encoded, 1)) + to_bytes(hash_bytes(encoded, 2));
  uuid[6] = static_cast<char>((uuid[6] & 0x0F) | 0x30);
  uuid[8] = static_cast<char>((uuid[8] & 0x3F) | 0x80);
  return uuid;
}

}  // namespace

SchemaCatalog::SchemaCatalog(Store& store) : store_(store) {
  const MetadataMap& state = store.get_state(MetadataNamespace::schema);
  const auto stored = state.find(state_key);
  install_schema(stored == state.end() ? Schema() : decode_schema(stored->second));
}

const TablePtr& SchemaCatalog::find_table(TableId id) const {
  static const TablePtr null_table;
  const auto found = tables_.find(id);
  return found == tables_.end() ? null_table : found->second;
}

void SchemaCatalog::merge_schema(std::string_view encoded) {
  if (encoded == encoded_) return;
  Schema merged = schema_;
  server::merge_schemas(merged, decode_schema(encoded));
  if (server::encode_schema(merged) != encoded_) commit_schema(std::move(merged), false, {});
}

void SchemaCatalog::update_schema(Schema schema, StatusCallback done) {
  commit_schema(std::move(schema), true, std::move(done));
}

void SchemaCatalog::install_schema(Schema schema) {
  schema_ = std::move(schema);
  encoded_ = server::encode_schema(schema_);
  version_ = compute_schema_version(encoded_);
  ++generation_;
  tables_.clear();
  for (const auto& [keyspace_name, keyspace] : schema_.keyspaces) {
    for (const auto& [name, table] : keyspace.tables) tables_[table->id] = table;
  }
  store_.set_schema(schema_);
}

void SchemaCatalog::commit_schema(Schema schema, bool is_local, StatusCallback done) {
  const Schema before = std::exchange(schema_, {});
  install_schema(std::move(schema));
  store_.put_state(MetadataNamespace::schema, state_key, encoded_, {});
  store_.sync_commit_log(std::move(done));
  for (const SchemaListener& listener : listeners_) listener(before, is_local);
}

}  // namespace faultline::server
