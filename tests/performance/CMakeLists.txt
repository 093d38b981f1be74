gemmsmith_test(performance_test
  SOURCES cost_test.cpp inspect_test.cpp shipped_test.cpp recorded_efficiency.cpp
  LINK generator generator_config timing_model
  NEEDS gemmsmith_command gemmsmith_emu kernels)
gemmsmith_test(timing_model_test SOURCES launch_test.cpp timing_test.cpp ../emulator/harness.cpp
  LINK gemmsmith_emu third_party::fmt third_party::hip_headers)
