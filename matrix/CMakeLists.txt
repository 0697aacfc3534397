add_layer(matrix USES scenario_engine)
