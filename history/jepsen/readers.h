#pragma once

#include "history/jepsen/edn_parser.h"
#include "history/jepsen/event_pairer.h"

namespace faultline::jepsen {

// Reads events that are maps, at the top level or inside vectors and lists.
void read_maps(EdnParser& parser, EventPairer& pairer);

// Reads the lines that hold a process, a type, a function and a value, optionally after a logger
// prefix, and skips other lines. Returns whether it found any.
bool read_columns(std::string_view text, EdnParser& parser, EventPairer& pairer);

}  // namespace faultline::jepsen
