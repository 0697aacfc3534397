option(FAULTLINE_UNITY_BUILD "Compile the sources of each directory as one unit" ON)

# compile_by_directory(TARGET source...)
#
# Compiles the sources of each directory as one unit, which parses and instantiates what they share once.
# Names in anonymous namespaces must therefore differ within a directory.
function(compile_by_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FAULTLINE_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

# add_layer(NAME [USES directory...] [LIBRARIES library...])
#
# Makes the library faultline_NAME from every source below the current directory but main.cpp.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND faultline_)
  add_library(faultline_${name} STATIC ${sources})
  set_target_properties(faultline_${name} PROPERTIES LINKER_LANGUAGE CXX)
  compile_by_directory(faultline_${name} ${sources})
  target_include_directories(faultline_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(faultline_${name} PUBLIC ${arg_USES} fmt::fmt PRIVATE ${arg_LIBRARIES})
endfunction()
