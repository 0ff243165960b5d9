# Names lastbit_<name> lastbit::<name>, linked whole: its files add themselves to registries, and
# nothing else refers to them.
function(lastbit_link_whole name)
  add_library(lastbit_${name}_whole INTERFACE)
  target_link_libraries(lastbit_${name}_whole
    INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,lastbit_${name}>")
  add_library(lastbit::${name} ALIAS lastbit_${name}_whole)
endfunction()

if(LASTBIT_TESTS)
  enable_testing()
  find_package(Boost 1.74 CONFIG REQUIRED)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  include(GoogleTest)
endif()

# Builds <name>_tests from SOURCES, or from the current folder's tests/*.cpp, linked to the remaining
# arguments. ctest runs it, unless it NEEDS_GPU: ci/gpu runs those.
function(lastbit_add_tests name)
  cmake_parse_arguments(arg NEEDS_GPU "" SOURCES ${ARGN})
  if(NOT LASTBIT_TESTS)
    return()
  endif()
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS tests/*.cpp)
  endif()
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests
    PRIVATE ${arg_UNPARSED_ARGUMENTS} GTest::gmock GTest::gtest_main rapidcheck)
  # The work is in the libraries, and tests compile much faster like this.
  target_compile_options(${name}_tests PRIVATE -O1)
  if(NOT arg_NEEDS_GPU)
    gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
      DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()
