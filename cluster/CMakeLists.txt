add_layer(cluster USES server platform LIBRARIES absl::strings nlohmann_json::nlohmann_json)
embed_files(faultline_cluster get_java_option_files cassandra/java.options)
