find_package(benchmark REQUIRED)

add_library(lastbit_workloads STATIC src/fixture.cpp src/inputs.cpp src/workloads.cpp)
target_include_directories(lastbit_workloads PUBLIC src)
target_link_libraries(lastbit_workloads PUBLIC lastbit::naive)

add_executable(lastbit-bench src/main.cpp)
target_link_libraries(lastbit-bench PRIVATE lastbit_workloads benchmark::benchmark)

lastbit_add_tests(perf lastbit_workloads)
