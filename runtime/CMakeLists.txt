add_layer(runtime USES base LIBRARIES Boost::headers Threads::Threads OpenSSL::SSL)
