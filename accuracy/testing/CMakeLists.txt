# The component `testing` of find_package(lastbit). It is one shared library, so that other projects
# need none of our dependencies' headers.
add_library(lastbit_testing SHARED check.cpp)
target_link_libraries(lastbit_testing PRIVATE lastbit::accuracy)
target_compile_features(lastbit_testing INTERFACE cxx_std_20)
set_target_properties(lastbit_testing PROPERTIES EXPORT_NAME testing SOVERSION 2)

lastbit_install_component(testing lastbit_testing lastbitTargets
  ../include/lastbit/gtest.h ../include/lastbit/subject.h ../include/lastbit/testing.h
  ${PROJECT_SOURCE_DIR}/impl/include/lastbit/dtype.h)
lastbit_add_example_test(testing googletest softmax_test)
