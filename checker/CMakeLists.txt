add_layer(checker USES history topology LIBRARIES absl::flat_hash_map Threads::Threads)
