# find_package(lastbit) gives whichever components are installed and usable:
#   kernels   lastbit::kernels, which needs Highway and oneTBB
#   testing   lastbit::testing and lastbit::gtest, which need nothing else to build
set(lastbit_kernels_PROBLEM "it is not installed")
set(lastbit_testing_PROBLEM "it is not installed")

include(${CMAKE_CURRENT_LIST_DIR}/lastbitKernels.cmake OPTIONAL)

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/lastbitTargets.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/lastbitTargets.cmake)
  set(lastbit_testing_FOUND TRUE)
  # GoogleTest is the project's own, however it gets it, and needed only if this target is used.
  if(NOT TARGET lastbit::gtest)
    add_library(lastbit::gtest INTERFACE IMPORTED)
    target_link_libraries(lastbit::gtest INTERFACE lastbit::testing GTest::gmock)
  endif()
endif()

set(lastbit_WANTED ${lastbit_FIND_COMPONENTS})
if(NOT lastbit_WANTED AND NOT lastbit_testing_FOUND)
  set(lastbit_WANTED kernels)
  set(lastbit_FIND_REQUIRED_kernels TRUE)
endif()
foreach(lastbit_part IN LISTS lastbit_WANTED)
  if(lastbit_FIND_REQUIRED_${lastbit_part} AND NOT lastbit_${lastbit_part}_FOUND)
    if(NOT lastbit_${lastbit_part}_PROBLEM)
      set(lastbit_${lastbit_part}_PROBLEM "there are only kernels and testing")
    endif()
    set(lastbit_FOUND FALSE)
    set(lastbit_NOT_FOUND_MESSAGE
      "The component ${lastbit_part} cannot be used: ${lastbit_${lastbit_part}_PROBLEM}.")
  endif()
endforeach()
