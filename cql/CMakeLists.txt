add_layer(cql USES base runtime LIBRARIES absl::civil_time absl::strings Boost::headers taocpp::pegtl)
