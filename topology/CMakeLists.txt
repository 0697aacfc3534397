add_layer(topology USES base LIBRARIES absl::int128 absl::strings OpenSSL::Crypto)
