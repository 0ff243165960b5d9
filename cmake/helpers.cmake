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

# Builds the current folder's tests/*.cpp into <name>_tests, linked to the remaining arguments.
function(lastbit_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS tests/*.cpp)
  if(NOT LASTBIT_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main rapidcheck)
  # The work is in the libraries, and tests compile much faster like this.
  target_compile_options(${name}_tests PRIVATE -O1)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    NO_PRETTY_VALUES PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()
