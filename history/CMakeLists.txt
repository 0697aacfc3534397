add_layer(history USES base
          LIBRARIES absl::flat_hash_map absl::strings nlohmann_json::nlohmann_json simdjson::simdjson
                    Threads::Threads ZLIB::ZLIB)
