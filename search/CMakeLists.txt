add_layer(search USES scenario_engine)
