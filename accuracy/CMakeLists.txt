find_package(Boost 1.74 CONFIG REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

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

# What `lastbit gate` builds from each revision. Later revisions must keep its name and place.
add_library(lastbit-subject MODULE EXCLUDE_FROM_ALL src/subjects/kernels.cpp)
target_include_directories(lastbit-subject PRIVATE include src)
target_include_directories(lastbit-subject SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(lastbit-subject PRIVATE lastbit::kernels)
set_target_properties(lastbit-subject PROPERTIES PREFIX "")

add_subdirectory(testing)

lastbit_add_tests(accuracy lastbit::accuracy)

# The same tests of the CUDA kernels run in the emulator, under the sanitizers, and on a GPU.
lastbit_add_tests(emulated lastbit::accuracy lastbit::sanitized_emulation
  SOURCES tests/cuda/kernels_test.cpp tests/cuda/emulator_test.cpp)
if(lastbit_has_cuda)
  lastbit_add_tests(gpu lastbit::accuracy CUDA::cudart_static NEEDS_GPU
    SOURCES tests/cuda/kernels_test.cpp tests/cuda/device_test.cpp)
endif()
