add_layer(runner USES config nemesis reports workloads  LIBRARIES absl::flat_hash_map nlohmann_json::nlohmann_json)
