gemmsmith_module(generator_config
  SOURCES
    choice_fields.cpp
    config.cpp
    config_builder.cpp
    csv.cpp
    formats.cpp
    logs/call.cpp
    logs/csv_reader.cpp
    logs/log_lines.cpp
    logs/log_reader.cpp
    own_reader.cpp
    own_writer.cpp
    problem_fields.cpp
    tensile/benchmark_config.cpp
    tensile/fold.cpp
    tensile/library_logic.cpp
    tensile/problem_type.cpp
    tensile/sizes.cpp
    tensile/solution.cpp
    text_reader.cpp
    words.cpp
    yaml.cpp
  PUBLIC logic tl::expected
  PRIVATE third_party::csv third_party::yaml)
