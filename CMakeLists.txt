cmake_minimum_required(VERSION 3.25)
project(troupe VERSION 0.1.0 LANGUAGES CXX)

option(TROUPE_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# A multiply and an add fuse only where the code says so, so that results do not move with inlining.
add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off)

include(config/cmake/dependencies.cmake)
include(config/cmake/layers.cmake)

add_subdirectory(messages)
add_subdirectory(runtime)
add_subdirectory(actors)
add_subdirectory(apps/cli)
add_subdirectory(apps/examples)
add_subdirectory(apps/bench)

if(TROUPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
