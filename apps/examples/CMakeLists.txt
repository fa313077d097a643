add_executable(dgl_kvstore dgl_kvstore.cpp)
target_link_libraries(dgl_kvstore PRIVATE troupe_actors)

add_executable(read_records read_records.cpp)
target_link_libraries(read_records PRIVATE troupe_actors)
