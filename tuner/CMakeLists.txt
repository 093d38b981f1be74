gemmsmith_module(verification
  SOURCES
    verify/inputs.cpp
    verify/matrix.cpp
    verify/parallel.cpp
    verify/products.cpp
    verify/reference.cpp
    verify/test_case.cpp
    verify/verify.cpp
  PUBLIC logic
  PRIVATE third_party::xxhash Threads::Threads ${CMAKE_DL_LIBS})

gemmsmith_module(timing_model SOURCES timing_model.cpp PUBLIC logic PRIVATE runtime ${CMAKE_DL_LIBS})

gemmsmith_module(command_line
  SOURCES cli/command_line.cpp cli/console.cpp cli/json.cpp cli/output_file.cpp
  PUBLIC logic)
target_compile_definitions(command_line PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 and the JSON library would triple their compile time.
target_compile_options(command_line PRIVATE -O0)

add_executable(gemmsmith_command
  commands/import.cpp
  main.cpp
)
set_target_properties(gemmsmith_command PROPERTIES OUTPUT_NAME gemmsmith)
gemmsmith_compile_strictly(gemmsmith_command)
target_link_libraries(gemmsmith_command PRIVATE
  command_line
  generator
  generator_config
)
