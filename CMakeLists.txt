cmake_minimum_required(VERSION 3.25)
project(lastbit VERSION 0.1.0 LANGUAGES CXX)

option(LASTBIT_TESTS "Build the C++ tests" ON)
option(LASTBIT_WERROR "Treat warnings as errors" OFF)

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
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")

include(cmake/helpers.cmake)

add_subdirectory(impl)
add_subdirectory(oracle)
add_subdirectory(accuracy)
add_subdirectory(perf)
