gemmsmith_test(emulator_test
  SOURCES compiled_test.cpp harness.cpp
  LINK gemmsmith_emu gemmsmith_emu_core third_party::hip_headers)
