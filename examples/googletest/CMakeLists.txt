cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(lastbit REQUIRED)

add_executable(softmax_test softmax_test.cpp)
target_link_libraries(softmax_test PRIVATE lastbit::gtest GTest::gtest_main)
