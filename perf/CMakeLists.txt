add_library(lastbit_workloads STATIC src/fixture.cpp src/inputs.cpp src/workloads.cpp)
target_include_directories(lastbit_workloads PUBLIC src)
target_link_libraries(lastbit_workloads PUBLIC lastbit::naive)
lastbit_compile_together(lastbit_workloads 0)

add_executable(lastbit-bench src/main.cpp)
target_link_libraries(lastbit-bench PRIVATE lastbit_workloads benchmark::benchmark)

add_library(lastbit_statistics STATIC gate/statistics.cpp)
target_include_directories(lastbit_statistics PUBLIC gate)
target_link_libraries(lastbit_statistics PRIVATE Boost::headers)

add_executable(lastbit-calibration gate/calibration.cpp)
target_link_libraries(lastbit-calibration PRIVATE benchmark::benchmark)

lastbit_add_tests(perf lastbit_workloads lastbit_statistics)
