include(${CMAKE_CURRENT_LIST_DIR}/lastbitTargets.cmake)

# GoogleTest is the project's own, however it gets it, and needed only if this target is used.
if(NOT TARGET lastbit::gtest)
  add_library(lastbit::gtest INTERFACE IMPORTED)
  target_link_libraries(lastbit::gtest INTERFACE lastbit::testing GTest::gmock)
endif()
