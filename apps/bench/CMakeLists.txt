add_executable(kv_round_trip EXCLUDE_FROM_ALL kv_round_trip.cpp)
target_link_libraries(kv_round_trip PRIVATE troupe_actors)

add_executable(parse_turn EXCLUDE_FROM_ALL parse_turn.cpp)
target_link_libraries(parse_turn PRIVATE troupe_runtime)

# Only the benchmarks and the linters install hiredis.
add_executable(cache_turn EXCLUDE_FROM_ALL cache_turn.cpp)
target_link_libraries(cache_turn PRIVATE troupe_actors hiredis)

add_executable(products_turn EXCLUDE_FROM_ALL products_turn.cpp)
target_link_libraries(products_turn PRIVATE troupe_runtime)

add_executable(master_load EXCLUDE_FROM_ALL master_load.cpp)
target_link_libraries(master_load PRIVATE troupe_runtime)
