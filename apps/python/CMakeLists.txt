find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)

# The build folder's python/troupe is the whole package.
set(package ${PROJECT_BINARY_DIR}/python/troupe)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
pybind11_add_module(troupe_python MODULE NO_EXTRAS ${sources})
troupe_expose_folder(troupe_python)
target_compile_definitions(troupe_python PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")
target_compile_options(troupe_python PRIVATE -O1)
target_link_libraries(troupe_python PRIVATE troupe_cli)
# It exports nothing of ours, so nothing else in the process can take the place of it.
target_link_options(troupe_python PRIVATE LINKER:--exclude-libs,ALL)
# With a RUNPATH in place of an RPATH, the loader would pass over the interpreter's own libraries.
# In a conda environment, Debian's older C++ runtime would then keep SciPy from loading.
target_link_options(troupe_python PRIVATE LINKER:--disable-new-dtags)
set_target_properties(troupe_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/troupe troupe/[a-z]* troupe/_*.py*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/troupe/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
