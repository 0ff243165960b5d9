# What other projects get from find_package(lastbit). It is one shared library, so that they need
# none of our dependencies' headers.
add_library(lastbit_testing SHARED check.cpp)
target_link_libraries(lastbit_testing PRIVATE lastbit::accuracy)
target_compile_features(lastbit_testing INTERFACE cxx_std_20)
set_target_properties(lastbit_testing PROPERTIES EXPORT_NAME testing SOVERSION 2)

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/lastbit)
write_basic_package_version_file(lastbitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS lastbit_testing EXPORT lastbitTargets COMPONENT testing
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT lastbitTargets NAMESPACE lastbit:: DESTINATION ${package} COMPONENT testing)
install(FILES lastbitConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/lastbitConfigVersion.cmake
  DESTINATION ${package} COMPONENT testing)
install(FILES ../include/lastbit/gtest.h ../include/lastbit/subject.h ../include/lastbit/testing.h
  ${PROJECT_SOURCE_DIR}/impl/include/lastbit/dtype.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lastbit COMPONENT testing)

if(LASTBIT_TESTS)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME testing.Installs COMMAND
    ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component testing --prefix ${prefix})
  add_test(NAME testing.TheExampleProjectBuildsAndPasses COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/googletest ${CMAKE_CURRENT_BINARY_DIR}/example
    --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix}
    --test-command softmax_test)
  set_tests_properties(testing.Installs PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(testing.TheExampleProjectBuildsAndPasses PROPERTIES FIXTURES_REQUIRED installed)
endif()
