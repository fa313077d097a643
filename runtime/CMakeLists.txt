file(GLOB model_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/models/*.txtpb)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model_files})
set(models "")
foreach(file IN LISTS model_files)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND models "{\"${name}\", R\"graph(${text})graph\"},\n")
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/config/cmake/built_in_models.cpp.in built_in_models.cpp @ONLY)

foreach(kind html css js)
  file(READ serving/page/try.${kind} ${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS serving/page/try.${kind})
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/config/cmake/serving_page.cpp.in serving_page.cpp @ONLY)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/built_in_models.cpp ${CMAKE_CURRENT_BINARY_DIR}/serving_page.cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(troupe_runtime STATIC ${sources} ${generated})
# Highway's kernels include themselves, so they cannot share a translation unit.
foreach(source IN LISTS sources)
  file(STRINGS ${source} includes_itself REGEX HWY_TARGET_INCLUDE)
  if(includes_itself)
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()
set_source_files_properties(${generated} http/request_reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
troupe_expose_folder(troupe_runtime)
troupe_group_by_folder(troupe_runtime)
target_include_directories(troupe_runtime SYSTEM PRIVATE ${ASIO_FOLDER})
set_source_files_properties(net/framing.cpp PROPERTIES
  COMPILE_DEFINITIONS TROUPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(troupe_runtime
  PUBLIC troupe_messages absl::btree absl::flat_hash_map absl::strings absl::time fmt::fmt spdlog::spdlog Threads::Threads
  PRIVATE ${DNNL_LIBRARY} ${ONNX_PROTO_LIBRARY} Boost::headers FastFloat::fast_float
          nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX OpenSSL::SSL PkgConfig::prometheus
          PkgConfig::archive PkgConfig::hwy PkgConfig::isal PkgConfig::rdkafka PkgConfig::rocksdb
          PkgConfig::utf8proc PkgConfig::zstd simdjson::simdjson Snappy::snappy ${CMAKE_DL_LIBS})
