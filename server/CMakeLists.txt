add_layer(server USES cql internode topology LIBRARIES absl::btree absl::node_hash_map absl::strings nlohmann_json::nlohmann_json)
