file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(lastbit_oracle STATIC ${sources})
target_include_directories(lastbit_oracle PUBLIC include PRIVATE src)
target_include_directories(lastbit_oracle SYSTEM PRIVATE ${MPFI_INCLUDE_DIR})
target_link_libraries(lastbit_oracle PRIVATE ${MPFI_LIBRARY} ${MPFR_LIBRARY})
lastbit_optimise(lastbit_oracle -O2)
lastbit_compile_together(lastbit_oracle 0)
lastbit_link_whole(oracle)

set(check_independence ${CMAKE_COMMAND} -DKERNELS=${PROJECT_SOURCE_DIR}/impl)
set(script -P ${CMAKE_CURRENT_SOURCE_DIR}/check_independence.cmake)
add_custom_target(oracle_independence
  COMMAND ${check_independence} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} ${script}
  COMMENT "Checking that the oracle includes nothing from impl/"
  VERBATIM)
add_dependencies(lastbit_oracle oracle_independence)

add_subdirectory(graph)

lastbit_add_tests(oracle lastbit::oracle Boost::headers)
if(LASTBIT_TESTS)
  foreach(header lastbit/tensor.h math/exp.h ${PROJECT_SOURCE_DIR}/impl/src/math/half.h)
    cmake_path(GET header STEM stem)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/planted_${stem})
    file(CONFIGURE OUTPUT ${folder}/planted.h CONTENT "#include \"${header}\"\n")
    add_test(NAME oracle.Independence.CatchesAnIncludeOf_${stem}
      COMMAND ${check_independence} -DFOLDER=${folder} ${script})
    set_tests_properties(oracle.Independence.CatchesAnIncludeOf_${stem}
      PROPERTIES PASS_REGULAR_EXPRESSION "must share no code")
  endforeach()
endif()
