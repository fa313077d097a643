find_package(doctest REQUIRED)
find_package(ZLIB REQUIRED)
include(${doctest_DIR}/doctest.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(troupe_tests ${sources})
troupe_expose_folder(troupe_tests)
add_dependencies(troupe_tests troupe dgl_kvstore)
target_compile_options(troupe_tests PRIVATE -O1)
target_link_libraries(troupe_tests PRIVATE
  troupe_actors doctest::doctest nlohmann_json::nlohmann_json PkgConfig::hwy PkgConfig::zstd ZLIB::ZLIB)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(fixtures/workspace.cpp PROPERTIES COMPILE_DEFINITIONS
  "TROUPE_BINARY_DIR=\"${PROJECT_BINARY_DIR}\";TROUPE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

doctest_discover_tests(troupe_tests PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION "SKIPPED:")
