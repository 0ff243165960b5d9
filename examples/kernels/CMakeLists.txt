cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

find_package(lastbit REQUIRED COMPONENTS kernels)

add_executable(log_softmax log_softmax.cpp)
target_link_libraries(log_softmax PRIVATE lastbit::kernels)
