set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS *.proto)

add_library(troupe_messages STATIC)
foreach(proto IN LISTS protos)
  cmake_path(GET proto STEM name)
  set(outputs ${generated}/messages/${name}.pb.cc ${generated}/messages/${name}.pb.h)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${proto}
    DEPENDS ${protos})
  target_sources(troupe_messages PRIVATE ${outputs})
  list(APPEND all_outputs ${outputs})
endforeach()
add_custom_target(troupe_message_sources DEPENDS ${all_outputs})
set_target_properties(troupe_messages PROPERTIES UNITY_BUILD OFF)
target_include_directories(troupe_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(troupe_messages PUBLIC protobuf::libprotobuf)
