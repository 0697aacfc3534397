#include "workloads/tables/wide.h"

#include "base/bytes.h"
#include "checker/rows/request.h"
#include "workloads/tables/rows.h"
#include "workloads/tables/values.h"

namespace faultline {
namespace {

// Indexes into the result of `get_statements`.
enum WideStatementIndex : std::uint8_t {
  set_a,
  set_b,
  set_both,
  delete_row,
  delete_range,
  delete_partition,
  filter_a,
  filter_both,
  first_slice,  // then one per combination of `reversed`, `limited` and `paged`
};
constexpr int reversed = 1;
constexpr int limited = 2;
constexpr int paged = 4;

cql::Value encode_int(std::int64_t number) { return to_bytes(static_cast<std::int32_t>(number)); }

class WideTable final : public RowTable {
 public:
  WideTable() : RowTable("wide") {}

  std::vector<WorkloadStatement> get_statements() const override {
    constexpr auto write = cql::StatementKind::write;
    const std::string slice = "k = ? AND c >= ? AND c <= ?";
    std::vector<WorkloadStatement> result{
        {"UPDATE wide USING TTL ? SET a = ? WHERE k = ? AND c = ?", write},
        {"UPDATE wide USING TTL ? SET b = ? WHERE k = ? AND c = ?", write},
        {"INSERT INTO wide (a, b, k, c) VALUES (?, ?, ?, ?) USING TTL ?", write},
        {"DELETE FROM wide WHERE k = ? AND c = ?", write},
        {"DELETE FROM wide WHERE " + slice, write},
        {"DELETE FROM wide WHERE k = ?", write},
        make_select(slice + " AND a >= ? ALLOW FILTERING"),
        make_select(slice + " AND a >= ? AND b >= ? ALLOW FILTERING")};
    for (int variant = 0; variant <= (reversed | limited | paged); ++variant) {
      result.push_back(make_select(slice + ((variant & reversed) != 0 ? " ORDER BY c DESC" : "") +
                                   ((variant & limited) != 0 ? " LIMIT ?" : "")));
      if ((variant & paged) != 0) result.back().page_size = wide_page_size;
    }
    return result;
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    const RowRequest request = RowRequest::parse_items(pending.arguments);
    if (pending.op.function == OperationFunction::write)
      return bind_write(pending.op.key, request, values);
    values.emplace_back(format_key(pending.op.key));
    if (request.first == no_value) return delete_partition;
    values.push_back(encode_bigint(request.first));
    if (!pending.op.is_read() && request.first == request.last) return delete_row;
    values.push_back(encode_bigint(request.last));
    return pending.op.is_read() ? bind_read(request, values) : std::size_t{delete_range};
  }

 private:
  static std::size_t bind_write(Key key, const RowRequest& request,
                                std::vector<cql::Value>& values) {
    const cql::Value ttl = encode_int(request.ttl == no_value ? 0 : request.ttl);
    const cql::Value row = encode_bigint(request.first);
    const bool has_a = request.a != no_value;
    if (has_a && request.b != no_value) {
      values.insert(values.end(), {encode_bigint(request.a), encode_bigint(request.b),
                                   format_key(key), row, ttl});
      return set_both;
    }
    values.insert(values.end(),
                  {ttl, encode_bigint(has_a ? request.a : request.b), format_key(key), row});
    return has_a ? set_a : set_b;
  }

  static std::size_t bind_read(const RowRequest& request, std::vector<cql::Value>& values) {
    if (request.has_filter()) {
      values.push_back(encode_bigint(request.a_from));
      if (request.b_from == no_value) return filter_a;
      values.push_back(encode_bigint(request.b_from));
      return filter_both;
    }
    if (request.limit != no_value) values.push_back(encode_int(request.limit));
    return first_slice + (request.reversed ? reversed : 0) +
           (request.limit != no_value ? limited : 0) + (request.page != no_value ? paged : 0);
  }
};

}  // namespace

std::unique_ptr<WorkloadTable> make_wide_table() { return std::make_unique<WideTable>(); }

}  // namespace faultline
