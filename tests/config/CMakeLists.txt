gemmsmith_test(config_test
  SOURCES logs_test.cpp own_format_test.cpp report_test.cpp tensile_test.cpp
  LINK generator generator_config report)
set_target_properties(config_test PROPERTIES UNITY_BUILD ${GEMMSMITH_UNITY})
