add_layer(bench USES checker databases)

add_executable(generate-history check/main.cpp)
target_link_libraries(generate-history PRIVATE faultline_bench)

add_executable(measure-sensitivity sensitivity/main.cpp)
target_link_libraries(measure-sensitivity PRIVATE faultline_bench)
