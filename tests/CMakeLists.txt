find_package(Catch2 2 REQUIRED)

add_library(test_paths STATIC support/paths.cpp)
target_link_libraries(test_paths PUBLIC faultline_base)
target_compile_definitions(test_paths PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                              BINARY_DIR="${PROJECT_BINARY_DIR}")

add_library(test_support STATIC support/main.cpp support/program.cpp)
target_link_libraries(test_support PUBLIC test_paths Catch2::Catch2 Boost::filesystem
                                          nlohmann_json::nlohmann_json)
target_compile_options(test_support PUBLIC -O0)

# A directory of tests is one program, test_DIRECTORY. It tests the library of that name or, where there
# is none, the built command from outside.
add_custom_target(tests)
file(GLOB directories LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
list(REMOVE_ITEM directories support data)
foreach(directory IN LISTS directories)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    continue()
  endif()
  add_executable(test_${directory} ${sources})
  compile_by_directory(test_${directory} ${sources})
  target_link_libraries(test_${directory} PRIVATE test_support)
  if(TARGET faultline_${directory})
    target_link_libraries(test_${directory} PRIVATE faultline_${directory})
  else()
    add_dependencies(test_${directory} faultline)
  endif()
  add_dependencies(tests test_${directory})
  add_test(NAME ${directory} COMMAND test_${directory})
  set_tests_properties(${directory} PROPERTIES TIMEOUT 1800)
endforeach()
# It drives targets through their interface, and they run the built command.
target_link_libraries(test_e2e_targets PRIVATE faultline_cluster)

# It compares targets through their interface, and prints differences as scenarios.
target_link_libraries(test_e2e_differential PRIVATE faultline_scenario_engine)

# It reads stored files, and queries nodes that it has started on stored data.
target_link_libraries(test_e2e_compatibility PRIVATE faultline_scenario_engine)

target_link_libraries(test_fuzz PRIVATE faultline_checker faultline_server)
# libFuzzer's main drives the same targets. It needs clang, and is built by `make fuzz`.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
list(FILTER fuzz_sources EXCLUDE REGEX "_test\\.cpp$")
add_executable(fuzzer ${fuzz_sources})
target_link_libraries(fuzzer PRIVATE faultline_checker faultline_server test_paths)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(test_runner PRIVATE faultline_daemon)
