#pragma once

#include "runner/database.h"

namespace faultline {

// Cassandra, and the servers that implement CQL like it: ScyllaDB and the bundled server.
const Database& get_cassandra_database();

}  // namespace faultline
