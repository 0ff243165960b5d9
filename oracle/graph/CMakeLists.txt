# Apart from the rest of the oracle, so that only what verifies a formula loads the BLAS.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(lastbit_graph STATIC ${sources})
target_include_directories(lastbit_graph PUBLIC include PRIVATE ../src)
target_include_directories(lastbit_graph SYSTEM PRIVATE ${MPFI_INCLUDE_DIR} ${OPENBLAS_INCLUDE_DIR})
target_link_libraries(lastbit_graph PUBLIC lastbit::oracle PRIVATE ${OPENBLAS_LIBRARY} ${MPFI_LIBRARY} ${MPFR_LIBRARY})
target_compile_options(lastbit_graph PRIVATE -fno-math-errno -fno-trapping-math)
lastbit_optimise(lastbit_graph -O2)
lastbit_compile_together(lastbit_graph 0)

lastbit_add_tests(graph lastbit_graph)
