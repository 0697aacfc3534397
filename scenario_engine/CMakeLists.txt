add_layer(scenario_engine USES databases LIBRARIES nlohmann_json::nlohmann_json)
file(GLOB scenarios CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/scenarios/*.toml)
embed_files(faultline_scenario_engine get_built_in_scenario_files ${scenarios})
