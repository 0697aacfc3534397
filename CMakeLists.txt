cmake_minimum_required(VERSION 3.25)
project(faultline VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Assertions stay on: a tester that goes on from a broken state gives wrong verdicts.
set(CMAKE_CXX_FLAGS_RELEASE -O2)

include(cmake/toolchain.cmake)
include(cmake/layer.cmake)
include(cmake/embed.cmake)

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS filesystem)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
foreach(package absl cxxopts fmt nlohmann_json pegtl pugixml simdjson spdlog tomlplusplus)
  find_package(${package} REQUIRED)
endforeach()

# Lowest first. A directory includes only from those above it in this list.
foreach(directory base runtime topology history config cql internode platform server cluster checker
        reports nemesis workloads runner databases scenario_engine search matrix daemon cli)
  add_subdirectory(${directory})
endforeach()

include(cmake/package.cmake)

add_subdirectory(bench EXCLUDE_FROM_ALL)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
