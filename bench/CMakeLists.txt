add_executable(bench_cost_model cost_model.cpp recorded_efficiency.cpp)
gemmsmith_compile_strictly(bench_cost_model)
target_link_libraries(bench_cost_model PRIVATE logic)

find_package(benchmark CONFIG REQUIRED)
add_executable(bench_reorder reorder.cpp)
gemmsmith_compile_strictly(bench_reorder)
target_link_libraries(bench_reorder PRIVATE runtime benchmark::benchmark ${CMAKE_DL_LIBS})

add_executable(bench_generation generation.cpp)
gemmsmith_compile_strictly(bench_generation)
target_link_libraries(bench_generation PRIVATE generator benchmark::benchmark_main)
