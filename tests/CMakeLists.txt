find_package(doctest REQUIRED)
find_package(ZLIB REQUIRED)
include(${doctest_DIR}/doctest.cmake)

function(troupe_add_tests name library)
  add_executable(${name} ${ARGN})
  troupe_expose_folder(${name})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE
    ${library} doctest::doctest nlohmann_json::nlohmann_json PkgConfig::hwy PkgConfig::zstd ZLIB::ZLIB)
endfunction()

set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(fixtures/workspace.cpp PROPERTIES COMPILE_DEFINITIONS
  "TROUPE_BINARY_DIR=\"${PROJECT_BINARY_DIR}\";TROUPE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=fuzzer")
  troupe_add_tests(troupe_fuzz troupe_runtime fuzz/libfuzzer.cpp fuzz/targets.cpp fixtures/fake_host.cpp)
  target_link_options(troupe_fuzz PRIVATE -fsanitize=fuzzer)
  return()
elseif(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=thread")
  # Debian's CAF is not built for it, so its mailboxes would look like races.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.cpp fixtures/*.cpp)
  troupe_add_tests(troupe_tests troupe_runtime main.cpp ${sources})
else()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  troupe_add_tests(troupe_tests troupe_actors ${sources})
  add_dependencies(troupe_tests troupe dgl_kvstore read_records)
endif()

doctest_discover_tests(troupe_tests PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION "SKIPPED:")
