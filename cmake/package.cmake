# `cmake --install`, and a Debian package through CPack.

include(GNUInstallDirs)

install(TARGETS faultline)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES third_party/uplot/LICENSE TYPE DOC RENAME copyright.uplot)

# Installs what `faultline reference FORMAT` prints, as PATH below the data directory.
function(install_reference format path)
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  cmake_path(GET path PARENT_PATH directory)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${directory})
  add_custom_command(OUTPUT ${file} COMMAND faultline reference ${format} > ${file}
                     DEPENDS faultline)
  add_custom_target(reference_${format} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/${directory})
endfunction()
install_reference(man man/man1/faultline.1)
install_reference(bash bash-completion/completions/faultline)
install_reference(zsh zsh/vendor-completions/_faultline)
install_reference(fish fish/vendor_completions.d/faultline.fish)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The faultline authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Consistency checker and fault injector for Cassandra")
set(CPACK_PACKAGE_DESCRIPTION
    "Drives workloads against Cassandra or a bundled server, injects partitions,\n"
    "clock skew and kills, and says which guarantees held and why others did not.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openjdk-17-jre-headless, maven, libfaketime")
include(CPack)
