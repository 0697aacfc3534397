add_layer(platform USES runtime LIBRARIES absl::strings Boost::filesystem CURL::libcurl)
