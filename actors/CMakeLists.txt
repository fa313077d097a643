file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(troupe_actors STATIC ${sources})
troupe_expose_folder(troupe_actors)
target_link_libraries(troupe_actors PUBLIC troupe_runtime ${CAF_CORE_LIBRARY})
