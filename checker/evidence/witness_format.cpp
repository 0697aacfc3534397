#include "checker/evidence/witness_format.h"

#include <fmt/core.h>

#include "history/items.h"

namespace faultline {

std::string format_operation(const History& history, const Operation& op) {
  std::string description(get_name(op.function));
  if (op.is_read() && op.is_final) description = "final read";
  if (!history.get_arguments(op).empty()) {
    description += " " + format_items(history.get_arguments(op));
  } else if (!op.is_read() && op.value != no_value) {
    description += fmt::format(" of {}", op.value);
  }

  const Layout& layout = history.setup.layout;
  std::string coordinator = format_node_name(op.node);
  if (op.node < layout.size() && layout.front().dc != layout.back().dc) {
    coordinator += " in " + layout[op.node].dc;
  }
  return fmt::format("the {} (op {}, {}, coordinator {})", description, op.index,
                     get_name(is_serial(op.serial) ? op.serial : op.level), coordinator);
}

std::string format_value(std::int64_t value) {
  return value == no_value ? "nothing" : std::to_string(value);
}

std::string format_timestamp_bounds(const TimestampBounds& bounds) {
  if (bounds.is_exact()) return fmt::format("timestamp {}", bounds.min);
  return fmt::format("a timestamp from {} to {}", bounds.min, bounds.max);
}

}  // namespace faultline
