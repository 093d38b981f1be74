add_executable(bench_cost_model cost_model/fit.cpp cost_model/main.cpp cost_model/problems.cpp)
gemmsmith_compile_strictly(bench_cost_model)
target_link_libraries(bench_cost_model PRIVATE generator timing_model)
add_dependencies(bench_cost_model gemmsmith_emu)

find_package(benchmark CONFIG REQUIRED)
add_executable(bench_reorder reorder.cpp)
gemmsmith_compile_strictly(bench_reorder)
target_link_libraries(bench_reorder PRIVATE runtime benchmark::benchmark ${CMAKE_DL_LIBS})

add_executable(bench_generation generation.cpp)
gemmsmith_compile_strictly(bench_generation)
target_link_libraries(bench_generation PRIVATE generator benchmark::benchmark_main)

add_executable(bench_selection main.cpp selection.cpp)
gemmsmith_compile_strictly(bench_selection)
target_link_libraries(bench_selection PRIVATE runtime benchmark::benchmark)

if(TARGET CUDA::cublasLt)
  add_executable(bench_host_time host_time.cpp main.cpp)
  gemmsmith_compile_strictly(bench_host_time)
  target_link_libraries(bench_host_time PRIVATE gemmsmith benchmark::benchmark CUDA::cublasLt CUDA::cudart_static)

  add_executable(bench_cublaslt
    cublaslt/contenders.cpp cublaslt/main.cpp cublaslt/results.cpp cublaslt/track.cpp cublaslt/workload.cpp
    ${PROJECT_SOURCE_DIR}/tuner/measure/foreign_kernel.cpp)
  gemmsmith_compile_strictly(bench_cublaslt)
  # It times the device alone, so its own speed is of no account.
  target_compile_options(bench_cublaslt PRIVATE -O0)
  target_link_libraries(bench_cublaslt PRIVATE gemmsmith generator_config generator_process runtime verification
                                               CUDA::cublasLt benchmark::benchmark)
endif()

add_executable(bench_hopper_costs
  cublaslt/workload.cpp hopper_costs/fit.cpp hopper_costs/main.cpp hopper_costs/timings.cpp
  hopper_costs/training.cpp)
gemmsmith_compile_strictly(bench_hopper_costs)
set_source_files_properties(hopper_costs/training.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(bench_hopper_costs PRIVATE generator_nvidia tuning)

add_executable(bench_tuned_libraries tuned_libraries.cpp)
gemmsmith_compile_strictly(bench_tuned_libraries)
target_link_libraries(bench_tuned_libraries PRIVATE tuning)

add_executable(bench_emulator emulator.cpp)
gemmsmith_compile_strictly(bench_emulator)
target_link_libraries(bench_emulator PRIVATE runtime benchmark::benchmark)
add_dependencies(bench_emulator gemmsmith_emu)

gemmsmith_module(outside_kernels SOURCES whole_kernels/outside_kernels.cpp whole_kernels/suite.cpp
  PUBLIC generator_config generator_process timing_model)
target_compile_definitions(outside_kernels PRIVATE GEMMSMITH_SUITE="${CMAKE_CURRENT_SOURCE_DIR}/suite.csv")
add_dependencies(outside_kernels gemmsmith_emu)

add_executable(bench_timing_model whole_kernels/fit.cpp whole_kernels/timing_model.cpp)
gemmsmith_compile_strictly(bench_timing_model)
target_link_libraries(bench_timing_model PRIVATE gemmsmith_emu_timing outside_kernels)

add_executable(bench_whole_kernels whole_kernels/compare.cpp)
gemmsmith_compile_strictly(bench_whole_kernels)
target_link_libraries(bench_whole_kernels PRIVATE outside_kernels runtime)

add_executable(bench_record_peer whole_kernels/record_peer.cpp)
gemmsmith_compile_strictly(bench_record_peer)
target_link_libraries(bench_record_peer PRIVATE outside_kernels ${CMAKE_DL_LIBS})

# Their time goes in the emulator.
foreach(target outside_kernels bench_record_peer bench_timing_model bench_whole_kernels)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
