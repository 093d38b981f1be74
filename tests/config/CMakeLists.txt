gemmsmith_test(config_test
  SOURCES inputs_test.cpp logs_test.cpp own_format_test.cpp tensile_test.cpp
  LINK generator_config)
