add_layer(base LIBRARIES absl::strings)
