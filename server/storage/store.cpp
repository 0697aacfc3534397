#include "server/storage/store.h"

#include "server/data/encoding.h"
#include "server/storage/engine.h"

namespace faultline::server {

Store::Store(ServerContext& context, FailureHandler failed) {
  try {
    engine_ = std::make_unique<StorageEngine>(context, std::move(failed));
  } catch (const DiskError& error) {
    throw HarnessError(std::string("cannot load the node's data: ") + error.what());
  }
}

Store::~Store() = default;

void Store::apply_mutation(const Mutation& mutation, StatusCallback done) {
  engine_->apply_mutation(mutation, encode_mutation(mutation), std::move(done));
}

void Store::apply_mutation(std::string_view mutation, StatusCallback done) {
  ByteReader in(mutation);
  engine_->apply_mutation(decode_mutation(in), mutation, std::move(done));
}

ReadResult Store::read_partitions(const ReadCommand& command) {
  TableData* data = engine_->find_table_data(command.table->id);
  try {
    return data == nullptr ? ReadResult() : data->read_partitions(command);
  } catch (const DiskError& error) {
    engine_->handle_disk_error(error);
    throw;
  }
}

void Store::scan_partitions(TableId table, TokenSpan tokens,
                            const std::function<void(Partition)>& visit) {
  try {
    if (TableData* data = engine_->find_table_data(table)) data->scan_partitions(tokens, visit);
  } catch (const DiskError& error) {
    engine_->handle_disk_error(error);
    throw;
  }
}

void Store::sync_commit_log(StatusCallback done) { engine_->sync_commit_log(std::move(done)); }

void Store::flush_memtables(StatusCallback done) {
  engine_->add_job(true, [this] { engine_->compact_full_tiers(); }, std::move(done));
}

void Store::compact_keyspace(const std::string& keyspace, StatusCallback done) {
  engine_->add_job(
      false, [this, keyspace] { engine_->compact_all(keyspace, {}); }, std::move(done));
}

void Store::run_cleanup(const std::string& keyspace,
                        std::function<bool(const Table&, Token)> is_owned, StatusCallback done) {
  engine_->add_job(
      false,
      [this, keyspace, is_owned = std::move(is_owned)] {
        engine_->compact_all(keyspace, is_owned);
      },
      std::move(done));
}

void Store::truncate_table(TableId table, StatusCallback done) {
  const auto drop_sstables = [this, table] {
    if (TableData* data = engine_->find_table_data(table)) data->sstables.clear();
  };
  engine_->add_job(true, drop_sstables, std::move(done));
}

const MetadataMap& Store::get_state(MetadataNamespace space) const {
  return engine_->get_state().at(static_cast<std::size_t>(space));
}

void Store::put_state(MetadataNamespace space, std::string_view key, std::string_view value,
                      StatusCallback done) {
  engine_->set_state(space, key, value, std::move(done));
}

void Store::erase_state(MetadataNamespace space, std::string_view key, StatusCallback done) {
  engine_->set_state(space, key, std::nullopt, std::move(done));
}

void Store::set_schema(const Schema& schema) { engine_->set_schema(schema); }

}  // namespace faultline::server
