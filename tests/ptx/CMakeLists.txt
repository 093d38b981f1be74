gemmsmith_test(simt_test SOURCES simt_test.cpp LINK generator generator_ptx runtime verification)
