# troupe loads DuckDB's library at run time, to read Parquet. ./run leaves it in lib/troupe of the
# build folder, and the packages have it in lib/troupe under their prefix. These search paths lead
# there from each program, in the build folder and once it is installed.
set_target_properties(troupe PROPERTIES
  BUILD_RPATH "$ORIGIN/lib/troupe;$ORIGIN/../lib/troupe" INSTALL_RPATH "$ORIGIN/../lib/troupe")
if(TARGET troupe_python)
  # pip puts the module in lib/pythonX.Y/site-packages/troupe.
  set_target_properties(troupe_python PROPERTIES BUILD_RPATH "$ORIGIN/../../lib/troupe;$ORIGIN/../../../troupe")
endif()
if(TARGET troupe_tests)
  set_target_properties(troupe_tests PROPERTIES BUILD_RPATH "$ORIGIN/../lib/troupe")
endif()
if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/troupe DESTINATION lib USE_SOURCE_PERMISSIONS OPTIONAL
    COMPONENT program)
endif()
