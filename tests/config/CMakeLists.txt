gemmsmith_test(config_test
  SOURCES groups_and_terms_test.cpp inputs_test.cpp logs_test.cpp own_format_test.cpp tensile_test.cpp
  LINK generator_config)
