# The private headers, for the rest of this project.
add_library(lastbit_internals INTERFACE)
target_include_directories(lastbit_internals INTERFACE include src)

# Each folder of src/ops is an op, or a group of ops that share their code.
file(GLOB op_sources CONFIGURE_DEPENDS src/ops/*/op.cpp)
list(TRANSFORM op_sources REPLACE "op\\.cpp$" naive.cpp OUTPUT_VARIABLE naive_sources)
list(TRANSFORM op_sources REPLACE ".*/([^/]+)/op\\.cpp$" "\\1" OUTPUT_VARIABLE ops)

# Each file of src/ops/pointwise/functions is a whole pointwise op.
file(GLOB functions CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/src src/ops/pointwise/functions/*.h)
list(TRANSFORM functions REPLACE ".+" "#include \"\\0\"" OUTPUT_VARIABLE includes)
list(TRANSFORM functions REPLACE ".*/(.+)\\.h" "  visit(\\1_op{}, \"\\1\")" OUTPUT_VARIABLE visits)
list(JOIN includes "\n" FUNCTION_INCLUDES)
list(JOIN visits ",\n" FUNCTION_VISITS)
configure_file(src/ops/pointwise/list.h.in generated/pointwise_list.h @ONLY)
target_include_directories(lastbit_internals INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Sets `sources` to a copy of the template for each folder, named <folder>_<suffix>.
function(for_each_op template suffix sources)
  set(made "")
  foreach(OP IN LISTS ops)
    configure_file(${template} ${OP}_${suffix} @ONLY)
    list(APPEND made ${CMAKE_CURRENT_BINARY_DIR}/${OP}_${suffix})
  endforeach()
  set(${sources} ${made} PARENT_SCOPE)
endfunction()

file(GLOB host_sources CONFIGURE_DEPENDS src/core/*.cpp src/tensor/*.cpp)
add_library(lastbit_kernels STATIC
  ${host_sources}
  src/cpu/channel.cpp
  src/cpu/exact_sums.cpp
  src/cpu/half_table.cpp
  src/cpu/line.cpp
  src/cpu/panel.cpp
  src/cpu/parallel.cpp
  src/cpu/scan_cuts.cpp
  src/cpu/segments.cpp
  src/cpu/targets.cpp
  src/cuda/access.cpp
  ${op_sources})
target_link_libraries(lastbit_kernels PUBLIC $<BUILD_INTERFACE:lastbit_internals> PRIVATE hwy::hwy TBB::tbb)
target_compile_features(lastbit_kernels INTERFACE cxx_std_20)
lastbit_compile_together(lastbit_kernels 0)
# GCC limits inlining by the size of a whole batch, which would slow these inner loops by a fifth.
set_source_files_properties(src/cpu/panel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
list(LENGTH lastbit_targets built)
list(LENGTH lastbit_untuned_targets untuned)
target_compile_definitions(lastbit_kernels PRIVATE
  LASTBIT_BUILT_TARGETS=${built} LASTBIT_UNTUNED_TARGETS=${untuned} LASTBIT_IS_NATIVE=${lastbit_is_native})

for_each_op(src/cpu/kernel.cpp.in cpu.cpp lane_sources)
foreach(target IN LISTS lastbit_targets)
  string(TOUPPER ${target} upper)
  add_library(lastbit_${target} OBJECT src/cpu/convert.cpp ${lane_sources})
  target_compile_definitions(lastbit_${target} PRIVATE LASTBIT_LANES_${upper})
  target_link_libraries(lastbit_${target} PRIVATE lastbit_internals hwy::hwy)
  lastbit_compile_together(lastbit_${target} 5)
  target_compile_options(lastbit_${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
  if(target IN_LIST lastbit_untuned_targets)
    target_compile_definitions(lastbit_${target} PRIVATE LASTBIT_UNTUNED)
    target_compile_options(lastbit_${target} PRIVATE -O1)
    lastbit_compile_together(lastbit_${target} 0)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT target STREQUAL scalar)
    # GCC would otherwise keep bundles of vectors in memory, undo their interleaving, and copy them
    # in 16-byte pieces, which stalls the wide loads that follow.
    target_compile_options(lastbit_${target} PRIVATE
      --param=sra-max-scalarization-size-Ospeed=4096 -fno-tree-ter -mmove-max=512 -mstore-max=512)
  endif()
  target_sources(lastbit_kernels PRIVATE $<TARGET_OBJECTS:lastbit_${target}>)
endforeach()
lastbit_link_whole(kernels)

add_library(lastbit_naive STATIC
  src/naive/naive.cpp src/subjects/cpu.cpp src/subjects/gpu.cpp src/subjects/subject.cpp ${naive_sources})
target_link_libraries(lastbit_naive PUBLIC lastbit::kernels)
lastbit_compile_together(lastbit_naive 0)
# With GCC's usual limit on inlining, some of these baselines would be slower than compiled apart.
# A short loop that straddles two cache lines can take twice as long.
target_compile_options(lastbit_naive PRIVATE -falign-loops=32
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=inline-unit-growth=150>)
lastbit_link_whole(naive)

add_subdirectory(src/cuda)

set_target_properties(lastbit_kernels PROPERTIES EXPORT_NAME kernels_archive)
file(GLOB headers CONFIGURE_DEPENDS include/lastbit/*.h)
lastbit_install_component(kernels lastbit_kernels lastbitKernelsTargets ${headers})
configure_file(lastbitKernels.cmake.in lastbitKernels.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lastbitKernels.cmake
  DESTINATION ${lastbit_package_folder} COMPONENT kernels)

lastbit_add_tests(impl lastbit::naive Boost::headers)
if(LASTBIT_TESTS)
  add_executable(impl_digests EXCLUDE_FROM_ALL tests/digests/main.cpp)
  target_link_libraries(impl_digests PRIVATE lastbit::kernels Boost::headers)
endif()
lastbit_add_example_test(kernels kernels log_softmax)
lastbit_add_fuzzer(planner RUNS 50000 LIBRARIES lastbit::kernels GUIDED_BY ${host_sources})
