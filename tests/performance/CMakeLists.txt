gemmsmith_test(cost_model_test SOURCES cost_test.cpp ${PROJECT_SOURCE_DIR}/bench/recorded_efficiency.cpp LINK logic)
gemmsmith_test(timing_model_test SOURCES timing_test.cpp ../emulator/harness.cpp
  LINK gemmsmith_emu third_party::fmt third_party::hip_headers)
gemmsmith_test(inspect_test SOURCES inspect_test.cpp LINK generator NEEDS gemmsmith_command gemmsmith_emu)
