foreach(kind html css js)
  file(READ status/page/status.${kind} ${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS status/page/status.${kind})
endforeach()
set(page_files ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
configure_file(${PROJECT_SOURCE_DIR}/config/cmake/page_files.cpp.in ${page_files} @ONLY)
set_source_files_properties(${page_files} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(troupe_cli STATIC ${sources} ${page_files})
troupe_expose_folder(troupe_cli)
target_compile_definitions(troupe_cli PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(troupe_cli PUBLIC troupe_actors
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::prometheus)

add_executable(troupe main.cpp)
target_link_libraries(troupe PRIVATE troupe_cli)
set_target_properties(troupe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
