# Names lastbit_<name> lastbit::<name>, linked whole: its files add themselves to registries, and
# nothing else refers to them.
function(lastbit_link_whole name)
  add_library(lastbit_${name}_whole INTERFACE)
  target_link_libraries(lastbit_${name}_whole
    INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,lastbit_${name}>")
  add_library(lastbit::${name} ALIAS lastbit_${name}_whole)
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
