#include "workloads/tables/values.h"

#include "base/bytes.h"
#include "cql/notation.h"

namespace faultline {

std::int64_t decode_bigint(const cql::Value& value) {
  return value ? ByteReader(*value).read_fixed<std::int64_t>() : no_value;
}

cql::Value encode_bigint(std::int64_t number) { return to_bytes(number); }

std::vector<std::int64_t> decode_bigint_collection(const cql::Value& value) {
  std::vector<std::int64_t> elements;
  if (!value) return elements;
  for (const cql::ValueView& part : cql::unpack_value(cql::TypeId::list, *value)) {
    elements.push_back(ByteReader(part.value_or("")).read_fixed<std::int64_t>());
  }
  return elements;
}

std::string encode_bigint_collection(const std::vector<std::int64_t>& elements) {
  std::vector<std::string> parts;
  for (const std::int64_t element : elements) parts.push_back(to_bytes(element));
  return cql::pack_value(cql::TypeId::list, {parts.begin(), parts.end()});
}

bool decode_applied_flag(const cql::Response& response, PendingOperation& pending) {
  if (response.get_row_count() == 0)
    throw MalformedBytesError("it does not say whether it was applied");
  if (ByteReader(response.get_cell(0, 0).value_or("")).read_fixed<std::uint8_t>() != 0) return true;
  pending.op.outcome = Outcome::fail;
  pending.error = not_applied;
  return false;
}

}  // namespace faultline
