# clang-tidy spends most of its time in the libraries' headers, so it reads the small programs as one.
file(GLOB programs CONFIGURE_DEPENDS apps/bench/*.cpp apps/cli/main.cpp apps/examples/*.cpp)
add_library(troupe_programs OBJECT EXCLUDE_FROM_ALL ${programs})
target_link_libraries(troupe_programs PRIVATE troupe::troupe example_messages)
target_compile_definitions(troupe_programs PRIVATE main=PROGRAM_MAIN)
target_compile_options(troupe_programs PRIVATE -Wno-return-type)
set_target_properties(troupe_programs PROPERTIES UNITY_BUILD_UNIQUE_ID PROGRAM_MAIN)
