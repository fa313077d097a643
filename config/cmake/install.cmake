# What `cmake --install` and `cpack` lay out: the program, and as a second part the library.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS troupe COMPONENT program)
install(FILES README.md TYPE DOC COMPONENT program)
install(DIRECTORY docs TYPE DOC COMPONENT program)
install(DIRECTORY config/models config/jobs config/deploy DESTINATION ${CMAKE_INSTALL_DATADIR}/troupe
  USE_SOURCE_PERMISSIONS COMPONENT program)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(internal ${CMAKE_INSTALL_INCLUDEDIR}/troupe/internal)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/troupe)
set_target_properties(troupe_api PROPERTIES EXPORT_NAME troupe)
install(TARGETS troupe_api troupe_cli troupe_actors troupe_runtime troupe_messages EXPORT troupe
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${internal})
install(EXPORT troupe NAMESPACE troupe:: FILE troupe-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY include/troupe TYPE INCLUDE)
install(DIRECTORY actors runtime ${PROJECT_BINARY_DIR}/generated/messages DESTINATION ${internal}
  FILES_MATCHING PATTERN *.hpp PATTERN *.h)
install(FILES apps/cli/run.hpp DESTINATION ${internal}/apps/cli)
write_basic_package_version_file(troupe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES config/cmake/troupe-config.cmake config/cmake/dependencies.cmake
  ${PROJECT_BINARY_DIR}/troupe-config-version.cmake DESTINATION ${package_folder})

file(READ config/debian-packages.txt listed)
string(REGEX MATCHALL "\nbuild [^\n]+" listed "${listed}")
string(REGEX MATCHALL "[a-z0-9+-]+-dev|protobuf-compiler|pkg-config" needed "${listed}")
list(JOIN needed ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS)
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The troupe project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trains sparse models on CPUs")
set(CPACK_COMPONENT_PROGRAM_DESCRIPTION "The troupe command and its manual.")
set(CPACK_COMPONENT_LIBRARY_DESCRIPTION "Its C++ headers, static libraries and CMake package.")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME troupe)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib/troupe)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libtroupe-dev)
include(CPack)
