gemmsmith_module(generator_config
  SOURCES
    choice_fields.cpp
    config.cpp
    config_builder.cpp
    formats.cpp
    own_reader.cpp
    own_writer.cpp
    problem_fields.cpp
    text_reader.cpp
    words.cpp
    yaml.cpp
  PUBLIC logic
  PRIVATE third_party::yaml)
