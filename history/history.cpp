#include "history/history.h"

#include <algorithm>

namespace faultline {

const Operation* History::find_operation(std::uint64_t index) const {
  const auto found = std::ranges::lower_bound(operations, index, {}, &Operation::index);
  return found != operations.end() && found->index == index ? &*found : nullptr;
}

bool History::has_successful_action(std::string_view name) const {
  return std::ranges::any_of(actions, [&](const NemesisOperation& action) {
    return action.name == name && action.succeeded;
  });
}

}  // namespace faultline
