add_layer(internode USES base runtime LIBRARIES ZLIB::ZLIB)
