// The functions on dates, times and UUIDs.

#include <chrono>

#include "server/expressions/functions.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using syntax::Expression;

constexpr std::int64_t millis_per_day = 86'400'000;
constexpr std::int64_t epoch_date = std::int64_t{1} << 31;
// A timeuuid counts ticks of 100 ns from 15 October 1582.
constexpr std::int64_t ticks_per_milli = 10'000;
constexpr std::int64_t uuid_epoch_millis = -12'219'292'800'000;

std::int64_t divide_rounding_down(std::int64_t number, std::int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

std::string make_timeuuid(std::uint64_t millis, std::uint64_t extra_ticks, std::uint64_t low_bits) {
  const std::uint64_t ticks = (millis - uuid_epoch_millis) * ticks_per_milli + extra_ticks;
  const std::uint64_t high_bits =
      ticks << 32 | (ticks >> 16 & 0xFFFF0000) | 0x1000 | (ticks >> 48 & 0x0FFF);
  return to_bytes(high_bits) + to_bytes(low_bits);
}

std::uint64_t generate_uuid_low_bits(Host& host) {
  return host.get_random().next_uint64() >> 2 | std::uint64_t{1} << 63;
}

std::int64_t decode_millis(TypeId type, std::string_view value) {
  ByteReader in(value);
  if (type == TypeId::date) return (in.read_fixed<std::uint32_t>() - epoch_date) * millis_per_day;
  if (type != TypeId::timeuuid) return in.read_fixed<std::int64_t>();
  const auto high_bits = in.read_fixed<std::uint64_t>();
  const std::uint64_t ticks =
      high_bits >> 32 | (high_bits & 0xFFFF0000) << 16 | (high_bits & 0x0FFF) << 48;
  return static_cast<std::int64_t>(ticks / ticks_per_milli) + uuid_epoch_millis;
}

std::string encode_millis(TypeId type, std::int64_t millis) {
  // Rounded toward 1970, as Cassandra does.
  const std::int64_t days = millis / millis_per_day;
  if (type == TypeId::date) return to_bytes(static_cast<std::uint32_t>(days + epoch_date));
  if (type == TypeId::time) return to_bytes((millis - days * millis_per_day) * 1'000'000);
  return to_bytes(millis);
}

Term make_current_time_term(TypeId type) {
  return {{type}, [type](const EvaluationContext& scope) -> cql::Value {
            Host& host = scope.host;
            const Timestamp now = host.get_wall_clock();
            if (type == TypeId::timeuuid) {
              return make_timeuuid(now / 1000, now % 1000 * 10, generate_uuid_low_bits(host));
            }
            if (type != TypeId::uuid) return encode_millis(type, now / 1000);
            const std::uint64_t high_bits =
                (host.get_random().next_uint64() & ~std::uint64_t{0xF000}) | 0x4000;
            return to_bytes(high_bits) + to_bytes(generate_uuid_low_bits(host));
          }};
}

std::optional<TypeId> find_current_time_type(const std::string& name) {
  if (name == "now" || name == "currenttimeuuid") return TypeId::timeuuid;
  if (name == "uuid") return TypeId::uuid;
  if (name == "currenttimestamp") return TypeId::timestamp;
  if (name == "currentdate") return TypeId::date;
  if (name == "currenttime") return TypeId::time;
  return std::nullopt;
}

std::int64_t read_signed_vint(ByteReader& in) {
  const std::uint64_t zigzag = in.read_vint();
  return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
}

}  // namespace

std::optional<Term> compile_time_conversion(Term value, TypeId to) {
  const TypeId from = value.type.id;
  if (from != TypeId::timeuuid && from != TypeId::timestamp && from != TypeId::date) {
    return std::nullopt;
  }
  if (to != TypeId::timestamp && to != TypeId::date && to != TypeId::bigint) return std::nullopt;
  return map_term(std::move(value), {to}, [from, to](const std::string& time) {
    return time.empty() ? std::nullopt : cql::Value(encode_millis(to, decode_millis(from, time)));
  });
}

std::string shift_time(char op, TypeId type, std::string_view time, std::string_view duration) {
  namespace chrono = std::chrono;
  const int sign = op == '+' ? 1 : -1;
  ByteReader in(duration);
  const std::int64_t months = sign * read_signed_vint(in);
  const std::int64_t days = sign * read_signed_vint(in);
  const std::int64_t extra_millis = sign * (read_signed_vint(in) / 1'000'000);

  std::int64_t shift = days * millis_per_day + extra_millis;
  const std::int64_t millis = decode_millis(type, time);
  if (months != 0) {
    const chrono::sys_days day{chrono::days(divide_rounding_down(millis, millis_per_day))};
    auto shifted_date = chrono::year_month_day(day) + chrono::months(months);
    if (!shifted_date.ok())
      shifted_date = shifted_date.year() / shifted_date.month() / chrono::last;
    shift += (chrono::sys_days(shifted_date) - day).count() * millis_per_day;
  }
  return encode_millis(type, static_cast<std::int64_t>(static_cast<std::uint64_t>(millis) + shift));
}

std::optional<Term> compile_time_function(ExpressionCompiler& compiler, const Expression& call) {
  const std::string name = normalize_function_name(call);
  if (const std::optional<TypeId> type = find_current_time_type(name)) {
    require_arguments(call, 0);
    return make_current_time_term(*type);
  }
  const std::string argument = "arg0(system." + call.text + ")";
  if (name == "mintimeuuid" || name == "maxtimeuuid") {
    require_arguments(call, 1);
    return map_term(
        compiler.compile_value(call.parts[0], {TypeId::timestamp}, argument), {TypeId::timeuuid},
        [is_min = name == "mintimeuuid"](const std::string& time) -> cql::Value {
          if (time.empty()) return std::nullopt;
          const std::int64_t millis = decode_millis(TypeId::timestamp, time);
          return is_min ? make_timeuuid(millis, 0, 0x8080808080808080)
                        : make_timeuuid(millis, ticks_per_milli - 1, 0x7F7F7F7F7F7F7F7F);
        });
  }
  if (name != "todate" && name != "totimestamp" && name != "tounixtimestamp") return std::nullopt;
  require_arguments(call, 1);
  const Expression& input = call.parts[0];
  const TypeId literal =
      input.kind == Expression::ExpressionKind::uuid ? TypeId::timeuuid : TypeId::timestamp;
  const Term time = has_intrinsic_type(input) ? compiler.compile_selector(input)
                                              : compiler.compile_value(input, {literal}, argument);
  TypeId to = TypeId::bigint;
  if (name == "todate") to = TypeId::date;
  if (name == "totimestamp") to = TypeId::timestamp;
  if (auto term = compile_time_conversion(time, to)) return term;
  throw_invalid_request("Function {} cannot take a {}", call.text, cql::get_name(time.type));
}

}  // namespace faultline::server
