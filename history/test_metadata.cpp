#include "history/test_metadata.h"

namespace faultline {

ServerProperties get_default_server_properties(const TestMetadata& metadata) {
  const std::string& product = metadata.server_product;
  return {.has_virtual_time = metadata.target == "sim",
          .can_map_commit_log = product != "scylladb" && product != "riak",
          // An existing cluster without a product was tested by a release that did not verify it.
          .has_verified_hint_drain =
              !metadata.existing_cluster || product == "cassandra" || product == "bundled",
          .reports_pending_handoffs = product != "riak" && !metadata.settings.contains("contact")};
}

}  // namespace faultline
