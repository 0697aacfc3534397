#include "history/operation.h"

#include <array>

#include "base/names.h"

namespace faultline {
namespace {

struct NamedFunction {
  std::string_view name;
  OperationFunction function;
};

constexpr auto functions = std::to_array<NamedFunction>({
    {"read", OperationFunction::read},
    {"write", OperationFunction::write},
    {"delete", OperationFunction::remove},
    {"add", OperationFunction::add},
    {"cas", OperationFunction::cas},
    {"append", OperationFunction::append},
});

}  // namespace

std::string_view get_name(OperationFunction function) {
  return functions.at(static_cast<std::size_t>(function)).name;
}

OperationFunction parse_function(std::string_view name) {
  return find_by_name(functions, "operation", name).function;
}

std::string_view get_name(Outcome outcome) {
  constexpr std::array<std::string_view, 3> names{"ok", "fail", "info"};
  return names.at(static_cast<std::size_t>(outcome));
}

}  // namespace faultline
