gemmsmith_test(config_test
  SOURCES logs_test.cpp own_format_test.cpp tensile_test.cpp
  LINK generator_config)
set_target_properties(config_test PROPERTIES UNITY_BUILD ${GEMMSMITH_UNITY})
