#pragma once

#include <memory>

#include "workloads/table.h"

namespace faultline {

// The size of a page, for the reads that ask for pages.
inline constexpr int wide_page_size = 2;

// Maps a RowRequest to CQL: writes of either column or both, deletes of a row, a range or a
// partition, slices in either order with limits and paging, and filters.
std::unique_ptr<WorkloadTable> make_wide_table();

}  // namespace faultline
