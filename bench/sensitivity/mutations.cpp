#include "bench/sensitivity/mutations.h"

#include <algorithm>
#include <functional>

#include "base/contains.h"
#include "checker/rows/request.h"
#include "history/items.h"

namespace faultline::bench {
namespace {

using IntegerList = std::vector<std::int64_t>;

bool is_acknowledged_before(const Operation& op, const Operation& later) {
  return op.is_ok() && op.end_index < later.index;
}

bool is_last_read(const Operation& read) { return read.is_final && !read.is_replica_read(); }

// The last of `key`'s operations that `matches`, or null.
Operation* find_last(KeyHistory key, const std::function<bool(const Operation&)>& matches) {
  const auto found =
      std::find_if(key.rbegin(), key.rend(), [&](const Operation* op) { return matches(*op); });
  return found == key.rend() ? nullptr : *found;
}

void set_results(History& history, Operation& read, const IntegerList& results) {
  read.results = static_cast<std::uint32_t>(history.lists.size());
  history.lists.push_back(std::ssize(results));
  history.lists.insert(history.lists.end(), results.begin(), results.end());
}

IntegerList copy_results(const History& history, const Operation& read) {
  const ItemSpan results = history.get_results(read);
  return {results.begin(), results.end()};
}

// Registers

// The acknowledged write or delete whose effect `read` returned, or null.
const Operation* find_source(KeyHistory key, const Operation& read) {
  const Operation* source = nullptr;
  for (const Operation* op : key) {
    if (op->is_read() || op->outcome == Outcome::fail || op->index > read.end_index) continue;
    if (op->value == read.value && (source == nullptr || op->timestamp > source->timestamp)) {
      source = op;
    }
  }
  return source != nullptr && is_acknowledged_before(*source, read) ? source : nullptr;
}

// Makes `read` return the write that its own source replaced. With `is_everywhere`, all reads of
// that source do.
bool revert_register(KeyHistory key, Operation& read, bool is_everywhere) {
  const Operation* source = find_source(key, read);
  if (source == nullptr) return false;
  const Operation* previous = find_last(key, [&](const Operation& op) {
    return op.function == OperationFunction::write && is_acknowledged_before(op, *source) &&
           op.timestamp < source->timestamp;
  });
  if (previous == nullptr) return false;
  for (Operation* op : key) {
    if (op != &read && !(is_everywhere && op->is_read() && op->value == source->value)) continue;
    op->value = previous->value;
    op->timestamp = previous->timestamp;
  }
  return true;
}

bool inject_stale_read(History& /*history*/, KeyHistory key, Operation& read) {
  return !read.is_final && read.value != no_value && revert_register(key, read, false);
}

bool inject_lost_write(History& /*history*/, KeyHistory key, Operation& read) {
  return is_last_read(read) && read.value != no_value && revert_register(key, read, true);
}

bool inject_resurrection(History& /*history*/, KeyHistory key, Operation& read) {
  return !read.is_replica_read() && read.value == no_value && revert_register(key, read, false);
}

bool inject_divergence(History& /*history*/, KeyHistory /*key*/, Operation& read) {
  if (!read.is_replica_read() || read.value == no_value) return false;
  read.value = read.timestamp = no_value;
  return true;
}

bool inject_phantom(History& /*history*/, KeyHistory /*key*/, Operation& read) {
  if (read.is_replica_read()) return false;
  read.value = INT64_MAX / 2;
  return true;
}

// Sets and lists

// One of `key`'s acknowledged writes, which `read` determines, or null.
const Operation* pick_write(KeyHistory key, const Operation& read) {
  std::vector<const Operation*> writes;
  for (const Operation* op : key) {
    if (!op->is_read() && is_acknowledged_before(*op, read)) writes.push_back(op);
  }
  return writes.empty() ? nullptr : writes[read.index % writes.size()];
}

// Removes `element` from the results of `read` or, if that is final, of every read.
bool erase_element(History& history, KeyHistory key, Operation& read, std::int64_t element) {
  if (read.is_replica_read() || !contains(history.get_results(read), element)) {
    return false;
  }
  for (Operation* op : key) {
    if (op != &read && !(read.is_final && op->is_read())) continue;
    IntegerList results = copy_results(history, *op);
    if (std::erase(results, element) > 0) set_results(history, *op, results);
  }
  return true;
}

bool inject_lost_element(History& history, KeyHistory key, Operation& read) {
  const Operation* add = pick_write(key, read);
  return read.is_final && add != nullptr && erase_element(history, key, read, add->value);
}

bool inject_stale_set_read(History& history, KeyHistory key, Operation& read) {
  const Operation* add = pick_write(key, read);
  return !read.is_final && add != nullptr && erase_element(history, key, read, add->value);
}

bool inject_lost_append(History& history, KeyHistory key, Operation& read) {
  const Operation* append = pick_write(key, read);
  if (!is_last_read(read) || append == nullptr) return false;
  ItemSpan steps = history.get_arguments(*append);
  IntegerList elements;
  while (!steps.empty()) elements.push_back(take_list(steps).back());
  // A small element can equal the number of a list.
  constexpr std::int64_t list_count = 3;
  if (std::ranges::min(elements) < list_count * (read.key + 1)) return false;
  bool is_planted = false;
  for (const std::int64_t element : elements) {
    is_planted |= erase_element(history, key, read, element);
  }
  return is_planted;
}

// Counters

// For keys whose updates are all positive.
bool is_counted(const Operation& read, const Operation& update) {
  return read.is_read() && read.value != no_value && read.value / update.value % 10 == 1;
}

const Operation* pick_counted_update(KeyHistory key, const Operation& read) {
  const Operation* update = pick_write(key, read);
  const bool has_decrements =
      find_last(key, [](const Operation& op) { return !op.is_read() && op.value < 0; }) != nullptr;
  return update == nullptr || has_decrements || !is_counted(read, *update) ? nullptr : update;
}

bool inject_lost_counter_update(History& /*history*/, KeyHistory key, Operation& read) {
  const Operation* update = pick_counted_update(key, read);
  if (!is_last_read(read) || update == nullptr) return false;
  for (Operation* op : key) {
    if (is_counted(*op, *update)) op->value -= update->value;
  }
  return true;
}

bool inject_double_count(History& /*history*/, KeyHistory key, Operation& read) {
  const Operation* update = pick_counted_update(key, read);
  if (read.is_replica_read() || update == nullptr) return false;
  read.value += update->value;
  return true;
}

// LWTs

std::int64_t get_written_value(const History& history, const Operation& op) {
  return op.function == OperationFunction::cas ? history.get_arguments(op)[1] : op.value;
}

bool revert_lwt(History& history, KeyHistory key, Operation& read) {
  const Operation* source = find_last(key, [&](const Operation& op) {
    return !op.is_read() && is_acknowledged_before(op, read) &&
           get_written_value(history, op) == read.value;
  });
  if (source == nullptr || read.is_replica_read()) return false;
  const Operation* previous = find_last(key, [&](const Operation& op) {
    return !op.is_read() && is_acknowledged_before(op, *source);
  });
  if (previous == nullptr) return false;
  const std::int64_t lost_value = read.value;
  for (Operation* op : key) {
    if (op != &read && !(read.is_final && op->is_read() && op->value == lost_value)) continue;
    op->value = get_written_value(history, *previous);
    if (op->timestamp != no_value)
      op->timestamp = history.setup.epoch + to_micros(previous->invocation_time);
  }
  return true;
}

bool inject_stale_serial_read(History& history, KeyHistory key, Operation& read) {
  return !read.is_final && revert_lwt(history, key, read);
}

bool inject_lost_lwt(History& history, KeyHistory key, Operation& read) {
  return read.is_final && revert_lwt(history, key, read);
}

// Rows

// Removes one row from `read`, if an acknowledged write without a TTL set its column `a`, and
// nothing with a higher timestamp can have deleted it or changed what the read's filter asks for.
bool erase_row(History& history, KeyHistory key, Operation& read) {
  std::vector<Row> rows = parse_rows(history.get_results(read));
  if (rows.empty() || read.is_replica_read()) return false;
  const auto row = rows.begin() + static_cast<std::ptrdiff_t>(read.index % rows.size());
  bool is_acknowledged = false;
  for (const Operation* op : key) {
    const RowRequest request = RowRequest::parse_items(history.get_arguments(*op));
    if (op->is_read() || op->outcome == Outcome::fail || !request.covers_row(row->number)) continue;
    if (request.ttl != no_value || op->timestamp > row->a_time) return false;
    is_acknowledged |= request.a == row->a && is_acknowledged_before(*op, read);
  }
  if (!is_acknowledged || row->a == no_value) return false;
  rows.erase(row);
  IntegerList results;
  for (const Row& kept : rows) push_row(results, kept);
  set_results(history, read, results);
  return true;
}

bool inject_missing_final_row(History& history, KeyHistory key, Operation& read) {
  return read.is_final && erase_row(history, key, read);
}

bool inject_missed_row(History& history, KeyHistory key, Operation& read) {
  const RowRequest request = RowRequest::parse_items(history.get_arguments(read));
  return request.has_filter() && request.b_from == no_value && erase_row(history, key, read);
}

bool inject_early_expiry(History& history, KeyHistory key, Operation& read) {
  const RowRequest request = RowRequest::parse_items(history.get_arguments(read));
  std::vector<Row> rows = parse_rows(history.get_results(read));
  if (rows.empty() || request.has_filter() || request.limit != no_value) return false;
  Row& row = rows.back();
  const Operation* write = nullptr;
  for (const Operation* op : key) {
    if (op->is_read() || op->timestamp < row.a_time || op->index > read.end_index) continue;
    if (!RowRequest::parse_items(history.get_arguments(*op)).covers_row(row.number)) continue;
    if (write != nullptr) return false;
    write = op;
  }
  if (write == nullptr || !is_acknowledged_before(*write, read)) return false;
  const RowRequest written = RowRequest::parse_items(history.get_arguments(*write));
  if (written.a != row.a || row.a == no_value || written.ttl == no_value ||
      read.completion_time - write->invocation_time > std::chrono::seconds(written.ttl - 2)) {
    return false;
  }
  row.a = row.a_time = no_value;
  IntegerList results;
  for (const Row& kept : rows) push_row(results, kept);
  set_results(history, read, results);
  return true;
}

}  // namespace

const std::vector<AnomalyMutation>& get_mutations() {
  static const std::vector<AnomalyMutation> mutations{
      {"Stale read", {"register", "rmw"}, inject_stale_read},
      {"Lost final write", {"register", "cross-dc"}, inject_lost_write},
      {"Resurrection", {"delete"}, inject_resurrection},
      {"Phantom", {"register"}, inject_phantom},
      {"Diverged replica", {"divergence"}, inject_divergence},
      {"Stale read", {"set"}, inject_stale_set_read},
      {"Lost set element", {"set"}, inject_lost_element},
      {"Lost counter update", {"counter"}, inject_lost_counter_update},
      {"Update counted twice", {"counter"}, inject_double_count},
      {"Stale serial read", {"cas"}, inject_stale_serial_read},
      {"Lost conditional write", {"cas"}, inject_lost_lwt},
      {"Lost list append", {"list-append"}, inject_lost_append},
      {"Torn batch", {"batch"}, inject_missing_final_row},
      {"Lost row", {"wide"}, inject_missing_final_row},
      {"Row missed by a filter", {"wide"}, inject_missed_row},
      {"Early expiry", {"wide"}, inject_early_expiry},
  };
  return mutations;
}

}  // namespace faultline::bench
