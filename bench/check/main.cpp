// Prints a register history of one of the benchmark's shapes, or of any other.

#include <iostream>

#include "base/names.h"
#include "base/text.h"
#include "bench/check/generator.h"

namespace faultline::bench {
namespace {

HistoryParameters parse_shape(std::string_view text) {
  const std::vector<std::string> parts = split_text(text, ',');
  if (parts.size() != 5) return find_by_name(shapes, "shape", text);
  const auto parse_field = [&](std::size_t index, int min, int max) {
    return static_cast<int>(parse_integer(parts[index], min, max));
  };
  HistoryParameters::CasMode cas_mode = HistoryParameters::CasMode::random;
  if (is_same_name(parts[4], "none")) cas_mode = HistoryParameters::CasMode::none;
  if (is_same_name(parts[4], "knows")) cas_mode = HistoryParameters::CasMode::current;
  return {.operation_count = parse_field(0, 10, 100'000'000),
          .client_count = parse_field(1, 1, 10'000),
          .value_count = parse_field(2, 2, 1'000'000),
          .timeout_percent = parse_field(3, 0, 100),
          .cas = cas_mode};
}

}  // namespace
}  // namespace faultline::bench

int main(int argc, char** argv) {
  using namespace faultline;
  try {
    if (argc != 4) {
      throw InputError(
          "usage: generate-history SHAPE valid|stale|middle|twice SEED\n"
          "A shape is a name, or OPERATIONS,CLIENTS,VALUES,PERCENT_TIMEOUTS,none|guesses|knows");
    }
    std::cout << bench::generate_json_lines(bench::parse_shape(argv[1]),
                                            find_by_name(bench::defects, "defect", argv[2]).defect,
                                            parse_integer(argv[3], 0, 1'000'000'000));
  } catch (const InputError& error) {
    std::cerr << error.what() << '\n';
    return 254;
  }
}
