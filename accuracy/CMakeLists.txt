file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(lastbit_accuracy STATIC ${sources})
target_include_directories(lastbit_accuracy PUBLIC include PRIVATE src)
target_include_directories(lastbit_accuracy SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
target_link_libraries(lastbit_accuracy
  PUBLIC lastbit::naive lastbit::oracle
  PRIVATE Boost::headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
lastbit_link_whole(accuracy)
# Nothing there reads the exception flags, and its loops vectorise only if the compiler knows that.
set_source_files_properties(src/quick_tally.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
# Newer Clangs warn about the insides of libstdc++ 12's stable_sort.
set_source_files_properties(src/search/ranges.cpp src/search/rows.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# What `lastbit gate` builds from each revision. Later revisions must keep its name and place.
add_library(lastbit-subject MODULE EXCLUDE_FROM_ALL src/subjects/kernels.cpp)
target_include_directories(lastbit-subject PRIVATE include src)
target_include_directories(lastbit-subject SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(lastbit-subject PRIVATE lastbit::kernels)
set_target_properties(lastbit-subject PROPERTIES PREFIX "")

add_subdirectory(testing)

lastbit_add_tests(accuracy lastbit::accuracy)

# The same tests of the CUDA kernels run in the emulator, under the sanitizers, and on a GPU.
if(LASTBIT_SANITIZE)
  lastbit_add_tests(emulated lastbit::accuracy lastbit::emulation
    SOURCES tests/cuda/kernels_test.cpp tests/cuda/emulator_test.cpp)
endif()
if(lastbit_has_cuda)
  lastbit_add_tests(gpu lastbit::accuracy CUDA::cudart_static NEEDS_GPU
    SOURCES tests/cuda/kernels_test.cpp tests/cuda/device_test.cpp)
endif()

lastbit_add_fuzzer(saved_call RUNS 30000 LIBRARIES lastbit::accuracy
  GUIDED_BY src/options.cpp src/scenario.cpp src/scenario_json.cpp src/storage.cpp)
lastbit_add_fuzzer(saved_witness RUNS 30000 LIBRARIES lastbit::accuracy nlohmann_json::nlohmann_json
  GUIDED_BY src/explain.cpp src/format.cpp src/summary_json.cpp)
if(lastbit_has_fuzzers)
  include(fuzz/seeds.cmake)
endif()
