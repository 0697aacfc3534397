add_layer(daemon USES scenario_engine LIBRARIES nlohmann_json::nlohmann_json spdlog::spdlog)
