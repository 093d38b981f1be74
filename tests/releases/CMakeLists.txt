gemmsmith_test(release_test SOURCES release_test.cpp LINK tuning NEEDS gemmsmith_emu kernels)
