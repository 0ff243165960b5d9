execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE lastbit::accuracy lastbit_statistics lastbit_workloads
  $<$<BOOL:${lastbit_has_emulator}>:lastbit::emulation>)
lastbit_compile_together(_core)
# nanobind optimises for size, which a small call would feel.
set_source_files_properties(src/kernels/direct_calls.cpp src/kernels/host_arrays.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_compile_options(nanobind-static PRIVATE -w)
lastbit_optimise(nanobind-static -O2)
lastbit_compile_together(nanobind-static 0)
nanobind_add_stub(lastbit_stubs MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

nanobind_add_module(_graph NB_SUPPRESS_WARNINGS graph/module.cpp)
target_include_directories(_graph PRIVATE ${PROJECT_SOURCE_DIR}/accuracy/src)
target_link_libraries(_graph PRIVATE lastbit_graph)
nanobind_add_stub(lastbit_graph_stubs MODULE _graph OUTPUT _graph.pyi PYTHON_PATH $<TARGET_FILE_DIR:_graph> DEPENDS _graph)

string(TOUPPER ${CMAKE_BUILD_TYPE} build_type)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${LASTBIT_ARITHMETIC_FLAGS}" flags)
set_source_files_properties(src/module.cpp PROPERTIES COMPILE_DEFINITIONS
  "LASTBIT_VERSION=\"${PROJECT_VERSION}\";LASTBIT_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\";LASTBIT_FLAGS=\"${flags}\";LASTBIT_LIBRARIES=\"Highway ${hwy_VERSION}, oneTBB ${TBB_VERSION}\"")

# Asked for at every build, since neither a commit nor an edit makes CMake configure again.
set(origin ${CMAKE_CURRENT_BINARY_DIR}/origin.json)
add_custom_target(lastbit_origin
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${origin} -P ${PROJECT_SOURCE_DIR}/cmake/record_origin.cmake
  VERBATIM)

add_custom_target(lastbit_package DEPENDS _core lastbit-bench lastbit-calibration lastbit_origin lastbit_stubs lastbit_graph_stubs)
install(TARGETS _core _graph lastbit-bench lastbit-calibration DESTINATION lastbit COMPONENT package)
install(FILES ${PROJECT_SOURCE_DIR}/accuracy/include/lastbit/subject.h
  DESTINATION lastbit/include/lastbit COMPONENT package)
install(FILES ${origin} ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi ${CMAKE_CURRENT_BINARY_DIR}/_graph.pyi
  DESTINATION lastbit COMPONENT package)
