add_layer(workloads USES checker config server)
