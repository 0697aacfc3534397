add_layer(cli USES search matrix daemon
          LIBRARIES cxxopts::cxxopts nlohmann_json::nlohmann_json)

add_executable(faultline main.cpp)
target_link_libraries(faultline PRIVATE faultline_cli)
# A simulation makes millions of small objects. Sanitizers bring an allocator of their own.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_package(mimalloc REQUIRED)
  target_link_libraries(faultline PRIVATE mimalloc)
  target_compile_definitions(faultline PRIVATE FAULTLINE_USES_MIMALLOC)
endif()
target_compile_definitions(faultline PRIVATE FAULTLINE_VERSION="${PROJECT_VERSION}")
set_target_properties(faultline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
