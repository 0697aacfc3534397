#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks that conditional batches of appends to one partition's lists, and serial reads of those,
// are strictly serializable. Values are Elle's: [["append",list,element],...] and
// [["r",list,[element,...]],...]. No transaction spans two partitions, so each is checked alone.
void check_list_appends(CheckContext& context);

}  // namespace faultline
