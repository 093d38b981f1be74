gemmsmith_module(command_line
  SOURCES cli/command_line.cpp cli/console.cpp cli/json.cpp
  PUBLIC logic)
target_compile_definitions(command_line PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 and the JSON library would triple their compile time.
target_compile_options(command_line PRIVATE -O0)

add_executable(gemmsmith_command
  main.cpp
)
set_target_properties(gemmsmith_command PROPERTIES OUTPUT_NAME gemmsmith)
gemmsmith_compile_strictly(gemmsmith_command)
target_link_libraries(gemmsmith_command PRIVATE
  command_line
  generator
)
