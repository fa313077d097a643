find_package(doctest REQUIRED)
find_package(ZLIB REQUIRED)
include(${doctest_DIR}/doctest.cmake)

function(troupe_add_tests name library)
  add_executable(${name} ${ARGN})
  troupe_expose_folder(${name})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE
    ${library} doctest::doctest nlohmann_json::nlohmann_json PkgConfig::hwy PkgConfig::rdkafka
    PkgConfig::zstd ZLIB::ZLIB)
endfunction()

set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(fixtures/workspace.cpp PROPERTIES COMPILE_DEFINITIONS
  "TROUPE_BINARY_DIR=\"${PROJECT_BINARY_DIR}\";TROUPE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=fuzzer")
  troupe_add_tests(troupe_fuzz troupe_runtime fuzz/libfuzzer.cpp fuzz/targets.cpp fixtures/fake_host.cpp)
  target_link_options(troupe_fuzz PRIVATE -fsanitize=fuzzer)
  return()
elseif(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=thread")
  # Of the command line's tests, these are the ones that start clusters or stop jobs. The simulator
  # has only one thread, so it cannot race.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.cpp actors/*.cpp fixtures/*.cpp)
  list(FILTER sources EXCLUDE REGEX /actors/sim/)
  # librdkafka starts its threads through C11's functions, which the sanitizer does not follow.
  list(FILTER sources EXCLUDE REGEX "kafka[a-z_]*\\.cpp$")
  # hnswlib locks a new item before its neighbours, which the sanitizer reports as a cycle once the
  # item has become a neighbour itself. These tests use only one thread.
  list(FILTER sources EXCLUDE REGEX "item_search_test\\.cpp$")
  foreach(subject cache cluster launch memory modes resize resume status)
    list(APPEND sources apps/cli/${subject}_test.cpp)
  endforeach()
  troupe_add_tests(troupe_tests troupe::troupe main.cpp ${sources})
  add_dependencies(troupe_tests troupe dgl_kvstore read_records)
else()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  troupe_add_tests(troupe_tests troupe::troupe ${sources})
  add_dependencies(troupe_tests troupe custom_layer dgl_kvstore live_scores read_records tickets_test word_count)
  add_test(NAME "the example of a simulation test passes" COMMAND tickets_test)
endif()

if(TROUPE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  file(GLOB files CONFIGURE_DEPENDS apps/python/test_*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    add_test(NAME "python ${name}" COMMAND Python::Interpreter -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties("python ${name}" PROPERTIES TIMEOUT 600 ENVIRONMENT_MODIFICATION
      "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:${PROJECT_BINARY_DIR}")
  endforeach()
  # pytest exits with 5 when a file skips itself, as this one does without Selenium.
  set_tests_properties("python test_recipe_status_page" PROPERTIES SKIP_RETURN_CODE 5)
endif()

# The time limits only end a test that hangs. Sanitized programs are much slower, and get longer.
set(slowdown 1)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize")
  set(slowdown 4)
endif()
math(EXPR timeout "300 * ${slowdown}")
doctest_discover_tests(troupe_tests PROPERTIES TIMEOUT ${timeout} SKIP_REGULAR_EXPRESSION "SKIPPED:"
  ENVIRONMENT SLOWDOWN=${slowdown})
