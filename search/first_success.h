#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace faultline {

// Calls `attempt` for each index in [0, `count`) on `thread_count` threads, until one call returns
// true or `should_continue` returns false. Returns the lowest successful index, so the result does
// not depend on thread scheduling. An exception ends the search like a success, and is rethrown.
std::optional<std::uint64_t> find_first_success(std::uint64_t count, unsigned thread_count,
                                                const std::function<bool(std::uint64_t)>& attempt,
                                                const std::function<bool()>& should_continue = {});

}  // namespace faultline
