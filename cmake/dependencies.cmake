# Finds every library that this configuration needs, and names all that are missing at once.
set(missing "")

# Takes the Debian package, and then the arguments of find_package.
macro(lastbit_find_package package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

# Takes the Debian package, and then the variables that are false without it.
macro(lastbit_require package)
  foreach(variable ${ARGN})
    if(NOT ${variable})
      list(APPEND missing ${package})
    endif()
  endforeach()
endmacro()

lastbit_find_package(libhwy-dev hwy 1.0.3)
lastbit_find_package(libtbb-dev TBB)

if(LASTBIT_SUITE OR LASTBIT_TESTS)
  lastbit_find_package(libboost-dev Boost 1.74 CONFIG)
endif()

if(LASTBIT_SUITE)
  lastbit_find_package(libbenchmark-dev benchmark)
  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
  find_path(MPFI_INCLUDE_DIR mpfi.h)
  find_library(MPFI_LIBRARY mpfi)
  find_library(MPFR_LIBRARY mpfr)
  find_path(OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas)
  find_library(OPENBLAS_LIBRARY openblas)
  lastbit_require(libdlpack-dev DLPACK_INCLUDE_DIR)
  lastbit_require(libmpfi-dev MPFI_INCLUDE_DIR MPFI_LIBRARY)
  lastbit_require(libmpfr-dev MPFR_LIBRARY)
  lastbit_require(libopenblas-dev OPENBLAS_INCLUDE_DIR OPENBLAS_LIBRARY)
endif()

if(LASTBIT_PYTHON)
  lastbit_find_package(python3-dev Python 3.11 COMPONENTS Interpreter Development.Module)
endif()

if(LASTBIT_TESTS)
  lastbit_find_package(libgtest-dev GTest)
  lastbit_find_package(librapidcheck-dev rapidcheck)
  if(NOT TARGET GTest::gmock)
    list(APPEND missing libgmock-dev)
  endif()
endif()

if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing " " missing)
  # The indent keeps CMake from folding the command.
  message(FATAL_ERROR "Libraries that lastbit needs are missing or too old. On Debian or Ubuntu, run:\n"
    "  apt-get install ${missing}\n"
    "Elsewhere install their equivalents, or name their folder in CMAKE_PREFIX_PATH.")
endif()
