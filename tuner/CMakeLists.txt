gemmsmith_module(verification
  SOURCES
    verify/group_sizes.cpp
    verify/inputs.cpp
    verify/matrix.cpp
    verify/parallel.cpp
    verify/products.cpp
    verify/reductions.cpp
    verify/reference.cpp
    verify/result_check.cpp
    verify/test_case.cpp
    verify/verify.cpp
  PUBLIC logic
  PRIVATE third_party::xxhash Threads::Threads ${CMAKE_DL_LIBS})

gemmsmith_module(timing_model SOURCES standalone_launch.cpp timing_model.cpp
  PUBLIC logic
  PRIVATE generator_process runtime verification ${CMAKE_DL_LIBS})
target_compile_options(timing_model PRIVATE -O0)

gemmsmith_module(tuning
  SOURCES
    library/code_store.cpp
    library/comparison.cpp
    library/merge.cpp
    library/own_kernels.cpp
    library/recipe.cpp
    library/tables.cpp
    library/winners.cpp
    measure/bench.cpp
    measure/channel.cpp
    measure/foreign_kernel.cpp
    measure/stopwatch.cpp
    measure/sweep.cpp
    measure/worker.cpp
    measure/worker_bench.cpp
    search/budget.cpp
    search/forecast.cpp
    search/journal.cpp
    search/lab.cpp
    search/proof.cpp
    search/ranking.cpp
    search/shard.cpp
    search/term_kernels.cpp
    search/tuning.cpp
    search/workload.cpp
  PUBLIC generator generator_config runtime verification
  PRIVATE timing_model third_party::sqlite third_party::xxhash ${CMAKE_DL_LIBS})
target_compile_definitions(tuning PUBLIC GEMMSMITH_VERSION="${PROJECT_VERSION}")

gemmsmith_module(command_line
  SOURCES cli/command_line.cpp cli/console.cpp cli/json.cpp cli/output_file.cpp
  PUBLIC logic)
target_compile_definitions(command_line PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 and the JSON library would triple their compile time.
target_compile_options(command_line PRIVATE -O0)

gemmsmith_module(report SOURCES report/figures.cpp report/page.cpp report/roofline.cpp PUBLIC logic PRIVATE command_line)

add_executable(gemmsmith_command
  main.cpp
  commands/choice_output.cpp
  commands/compare.cpp
  commands/devices.cpp
  commands/exec.cpp
  commands/export.cpp
  commands/generate.cpp
  commands/import.cpp
  commands/inspect.cpp
  commands/kernel_check.cpp
  commands/merge.cpp
  commands/problem_options.cpp
  commands/report.cpp
  commands/run.cpp
  commands/select.cpp
  commands/selftest.cpp
  commands/shared_options.cpp
  commands/tune.cpp
  commands/tuning_output.cpp
  exec/program.cpp
  inspection.cpp
)
set_target_properties(gemmsmith_command PROPERTIES OUTPUT_NAME gemmsmith)
gemmsmith_compile_strictly(gemmsmith_command)
target_compile_options(gemmsmith_command PRIVATE -O0)
target_link_libraries(gemmsmith_command PRIVATE call_statistics command_line generator_process report timing_model tuning)
