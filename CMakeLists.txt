cmake_minimum_required(VERSION 3.25)
project(troupe VERSION 0.1.0 LANGUAGES CXX)

option(TROUPE_TESTS "Build the tests" OFF)
option(TROUPE_PYTHON "Build the Python package" OFF)
set(TROUPE_UNIT_FILES 10 CACHE STRING "At most how many files make one translation unit; 0 for a whole target")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE ${TROUPE_UNIT_FILES})
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# A multiply and an add fuse only where the code says so, so that results do not move with inlining.
add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off)
# The libraries also go into the Python module, and inline there as they do in a program.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

include(config/cmake/dependencies.cmake)
include(config/cmake/layers.cmake)

add_subdirectory(messages)
add_subdirectory(runtime)
add_subdirectory(actors)
add_subdirectory(apps/cli)

# What other projects link.
add_library(troupe_api INTERFACE)
add_library(troupe::troupe ALIAS troupe_api)
target_compile_features(troupe_api INTERFACE cxx_std_20)
target_include_directories(troupe_api INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(troupe_api INTERFACE troupe_cli)

if(TROUPE_PYTHON)
  add_subdirectory(apps/python)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(apps/examples)
  add_subdirectory(apps/bench)
  include(config/cmake/install.cmake)
  include(config/cmake/lint.cmake)
endif()

if(TROUPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(config/cmake/duckdb.cmake)
