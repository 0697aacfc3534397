add_layer(config USES base LIBRARIES tomlplusplus::tomlplusplus)
