# Names lastbit_<name> lastbit::<name>, linked whole: its files add themselves to registries, and
# nothing else refers to them.
function(lastbit_link_whole name)
  add_library(lastbit_${name}_whole INTERFACE)
  target_link_libraries(lastbit_${name}_whole
    INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,lastbit_${name}>")
  add_library(lastbit::${name} ALIAS lastbit_${name}_whole)
endfunction()

# Compiles a target's files together: in batches of this size (0 is all), or else by folder. Most of
# a small file's time goes to headers and templates that the others have too. The files of a batch
# share one anonymous namespace.
function(lastbit_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  if(ARGC GREATER 1)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE ${ARGN})
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path)
    if(path MATCHES "^src/([a-z]+)/")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
endfunction()

# A lower level for a release build, of code that -O3 makes slower to compile and no faster.
function(lastbit_optimise target level)
  if(NOT LASTBIT_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  endif()
endfunction()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(lastbit_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lastbit)
write_basic_package_version_file(lastbitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# Installs a library, with its export file and headers, as one component of find_package(lastbit).
function(lastbit_install_component component target export)
  install(TARGETS ${target} EXPORT ${export} COMPONENT ${component}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${export} NAMESPACE lastbit:: DESTINATION ${lastbit_package_folder} COMPONENT ${component})
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/lastbitConfig.cmake ${PROJECT_BINARY_DIR}/lastbitConfigVersion.cmake
    DESTINATION ${lastbit_package_folder} COMPONENT ${component})
  install(FILES ${ARGN} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lastbit COMPONENT ${component})
endfunction()
