gemmsmith_test(config_test
  SOURCES logs_test.cpp own_format_test.cpp tensile_test.cpp
  LINK generator_config)
