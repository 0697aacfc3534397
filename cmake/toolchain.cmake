# Warnings, and faster tools where the machine has them.

option(FAULTLINE_WERROR "Treat warnings as errors" ON)

# g++ 12 reports overlaps that do not exist inside std::string's operators (-Wrestrict), and
# takes a source that is compiled with its directory for a header (-Wsubobject-linkage). Designated
# initializers leave fields at their defaults on purpose. clang takes libstdc++ 12's own use of a
# deprecated call, in stable_sort, for ours.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
                    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
                    $<$<BOOL:${FAULTLINE_WERROR}>:-Werror>)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)
