# find_package(troupe) gives the target troupe::troupe.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/troupe-targets.cmake)
