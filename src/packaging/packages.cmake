# `cpack` makes a Debian package for the PostgreSQL that was built for. The target `source_archive`
# makes what PGXN takes: the committed files, and their metadata.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_CONTACT "The pg_offload developers" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME postgresql-${pg_major}-offload)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A minor release's headers can call functions that earlier ones lack.
string(REGEX MATCH "[0-9]+(\\.[0-9]+)?" pg_release "${pg_version}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "postgresql-${pg_major} (>= ${pg_release}~)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
install(FILES LICENSE DESTINATION share/doc/${CPACK_DEBIAN_PACKAGE_NAME} RENAME copyright
        COMPONENT package EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};Unspecified;/"
                                 "${PROJECT_BINARY_DIR};${PROJECT_NAME};package;/")
include(CPack)

configure_file(${CMAKE_CURRENT_LIST_DIR}/META.json.in META.json @ONLY)
set(archive ${PROJECT_NAME}-${PROJECT_VERSION}.0)
add_custom_target(source_archive
                  COMMAND git -C ${PROJECT_SOURCE_DIR} archive --prefix=${archive}/
                          --add-file=${PROJECT_BINARY_DIR}/META.json
                          --output=${PROJECT_BINARY_DIR}/${archive}.zip HEAD)
