#include "checker/cells/phantoms.h"

#include <fmt/core.h>

#include "checker/evidence/witness_format.h"

namespace faultline {

bool check_source(CheckContext& context, const Operation& read, std::int64_t value,
                  const Operation* write) {
  if (write != nullptr && write->outcome != Outcome::fail && write->index < read.end_index) {
    return true;
  }
  context.collector.add_anomaly({anomaly::phantom, nullptr, read.key}, [&] {
    const History& history = context.history;
    const std::string seen = fmt::format("On {}, {} returned {}", format_key(read.key),
                                         format_operation(history, read), value);
    if (write == nullptr)
      return Witness{{read.index}, seen + ", which was never written to that key."};
    return Witness{
        {write->index, read.index},
        fmt::format("{}, but {} {}.", seen, format_operation(history, *write),
                    write->outcome == Outcome::fail
                        ? fmt::format("definitely failed ({})", history.get_error(*write))
                        : "began only after it had ended")};
  });
  return false;
}

}  // namespace faultline
