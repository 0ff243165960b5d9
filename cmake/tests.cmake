if(LASTBIT_TESTS)
  enable_testing()
  include(GoogleTest)
endif()

if(LASTBIT_SANITIZE)
  # GCC leaves casts that overflow out of `undefined`.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers}>")
  add_link_options(${sanitizers})
  add_compile_definitions(LASTBIT_SANITIZE)
endif()

set(lastbit_has_fuzzers OFF)
if(LASTBIT_TESTS AND LASTBIT_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set(lastbit_has_fuzzers ON)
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
  target_compile_options(${name}_tests PRIVATE -O0)
  lastbit_compile_together(${name}_tests 0)
  if(NOT arg_NEEDS_GPU)
    gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
      DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()

# Makes a libFuzzer program of fuzz/<name>.cpp, and a test that gives it RUNS inputs from a fixed seed.
# Only it and the GUIDED_BY sources count their coverage, which slows them. It starts from the files in
# the build's corpus/<name>.
function(lastbit_add_fuzzer name)
  cmake_parse_arguments(arg "" RUNS "GUIDED_BY;LIBRARIES" ${ARGN})
  if(NOT lastbit_has_fuzzers)
    return()
  endif()
  set_property(SOURCE ${arg_GUIDED_BY} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  add_executable(fuzz_${name} fuzz/${name}.cpp)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE -fsanitize=fuzzer ${arg_LIBRARIES})
  set(corpus ${PROJECT_BINARY_DIR}/corpus/${name})
  file(MAKE_DIRECTORY ${corpus})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=${arg_RUNS} -timeout=60 ${corpus})
endfunction()

# Tests that a project in examples/ builds against the installed component alone, and that its
# program succeeds.
function(lastbit_add_example_test component example program)
  if(NOT LASTBIT_TESTS OR LASTBIT_SANITIZE OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME ${component}.Installs COMMAND
    ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component ${component} --prefix ${prefix})
  add_test(NAME ${component}.TheExampleProjectBuildsAndPasses COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/${example} ${CMAKE_CURRENT_BINARY_DIR}/example
    --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix}
    --test-command ${program})
  set_tests_properties(${component}.Installs PROPERTIES FIXTURES_SETUP ${component})
  set_tests_properties(${component}.TheExampleProjectBuildsAndPasses PROPERTIES FIXTURES_REQUIRED ${component})
endfunction()

if(LASTBIT_TESTS AND NOT LASTBIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME build.NamesThePackagesOfMissingLibraries COMMAND ${CMAKE_COMMAND} --fresh
    -S ${PROJECT_SOURCE_DIR} -B ${PROJECT_BINARY_DIR}/lacking -G ${CMAKE_GENERATOR} -DLASTBIT_TESTS=OFF
    -DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON)
  set_tests_properties(build.NamesThePackagesOfMissingLibraries PROPERTIES
    PASS_REGULAR_EXPRESSION "apt-get install libhwy-dev .*libmpfi-dev")
endif()
