add_layer(databases USES runner LIBRARIES absl::flat_hash_map)
