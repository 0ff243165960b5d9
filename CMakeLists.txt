cmake_minimum_required(VERSION 3.25)
project(lastbit VERSION 0.1.0 LANGUAGES CXX)

option(LASTBIT_TESTS "Build the C++ tests" ON)
option(LASTBIT_PYTHON "Build the Python package's compiled parts" OFF)
option(LASTBIT_WERROR "Treat warnings, and register spills in CUDA kernels, as errors" OFF)
set(LASTBIT_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO if there is a toolkit")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${LASTBIT_WERROR})

# Every error bound assumes that the compiler fuses nothing on its own.
set(LASTBIT_ARITHMETIC_FLAGS -ffp-contract=off)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:${LASTBIT_ARITHMETIC_FLAGS}>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")

include(cmake/find_cuda.cmake)
include(cmake/helpers.cmake)
find_package(hwy 1.0.3 REQUIRED)
find_package(TBB REQUIRED)

add_subdirectory(impl)
add_subdirectory(oracle)
add_subdirectory(accuracy)
add_subdirectory(perf)
if(LASTBIT_PYTHON)
  add_subdirectory(python)
endif()

if(LASTBIT_PYTHON AND LASTBIT_TESTS AND lastbit_has_cuda)
  # What ci/gpu builds.
  add_custom_target(lastbit_gpu_host DEPENDS lastbit_package gpu_tests impl_tests)
endif()
