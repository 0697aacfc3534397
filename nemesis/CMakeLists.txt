add_layer(nemesis USES cluster history)
