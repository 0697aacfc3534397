#pragma once

#include "runtime/disk.h"
#include "runtime/host.h"
#include "server/bug.h"
#include "server/coverage.h"
#include "server/settings.h"

namespace faultline::server {

// State that all components of one node share. It outlives them.
struct ServerContext {
  Host& host;
  Disk& disk;
  NodeSettings settings;
  Bug bug = Bug::none;
  CoverageCounters coverage;

  bool has_bug(Bug candidate) const { return bug == candidate; }
};

}  // namespace faultline::server
