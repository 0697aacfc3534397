#pragma once

#include <string_view>

// The values of `TracedMessage::verb` that readers of a trace interpret. They equal the names in
// internode/verb.h, which those readers cannot include.
namespace faultline::traced_verb {

inline constexpr std::string_view write = "write";
inline constexpr std::string_view write_ack = "write-ack";
inline constexpr std::string_view hint = "hint";
inline constexpr std::string_view hint_ack = "hint-ack";
inline constexpr std::string_view read_repair = "read-repair";
inline constexpr std::string_view read_repair_ack = "read-repair-ack";

}  // namespace faultline::traced_verb
