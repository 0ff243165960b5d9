set(cpu_targets scalar)
set(architecture "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND cpu_targets avx2 avx512)
  set(architecture LASTBIT_X86)
endif()

# The private headers, for the rest of this project.
add_library(lastbit_internals INTERFACE)
target_include_directories(lastbit_internals INTERFACE include src)
target_compile_definitions(lastbit_internals INTERFACE ${architecture})

# Each folder of src/ops is an op.
file(GLOB op_sources CONFIGURE_DEPENDS src/ops/*/op.cpp)
set(lane_sources src/cpu/convert.cpp)
set(naive_sources src/naive/naive.cpp src/naive/subject.cpp)
foreach(op_source IN LISTS op_sources)
  cmake_path(GET op_source PARENT_PATH folder)
  cmake_path(GET folder FILENAME OP)
  configure_file(src/cpu/kernel.cpp.in ${OP}_cpu.cpp @ONLY)
  list(APPEND lane_sources ${CMAKE_CURRENT_BINARY_DIR}/${OP}_cpu.cpp)
  list(APPEND naive_sources ${folder}/naive.cpp)
endforeach()

add_library(lastbit_kernels STATIC
  src/core/call.cpp
  src/core/geometry.cpp
  src/core/names.cpp
  src/core/nest.cpp
  src/core/overlap.cpp
  src/core/plan.cpp
  src/core/tensor.cpp
  src/cpu/panel.cpp
  src/cpu/parallel.cpp
  src/cpu/segments.cpp
  src/cpu/targets.cpp
  ${op_sources})
target_link_libraries(lastbit_kernels PUBLIC lastbit_internals PRIVATE hwy::hwy TBB::tbb)

foreach(target IN LISTS cpu_targets)
  string(TOUPPER ${target} upper)
  add_library(lastbit_${target} OBJECT ${lane_sources})
  target_compile_definitions(lastbit_${target} PRIVATE LASTBIT_LANES_${upper})
  target_link_libraries(lastbit_${target} PRIVATE lastbit_internals hwy::hwy)
  # GCC would otherwise keep bundles of vectors in memory, and undo their interleaving.
  target_compile_options(lastbit_${target} PRIVATE -Wno-psabi
    "$<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=4096;-fno-tree-ter>")
  target_sources(lastbit_kernels PRIVATE $<TARGET_OBJECTS:lastbit_${target}>)
endforeach()
lastbit_link_whole(kernels)

add_library(lastbit_naive STATIC ${naive_sources})
target_link_libraries(lastbit_naive PUBLIC lastbit::kernels)
lastbit_link_whole(naive)

lastbit_add_tests(impl lastbit::naive Boost::headers)
