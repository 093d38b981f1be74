gemmsmith_test(emulator_test
  SOURCES compiled_test.cpp hip_programs_test.cpp hip_test.cpp instructions_test.cpp layout_test.cpp loading_test.cpp rules_test.cpp
          scaled_test.cpp vendor_test.cpp wait_states_test.cpp workgroups_test.cpp harness.cpp
  LINK gemmsmith_emu gemmsmith_emu_core third_party::hip_headers ${ZSTD_LIBRARY})
