gemmsmith_test(numeric_test SOURCES numeric_test.cpp LINK logic)
gemmsmith_test(reorder_test SOURCES reorder_test.cpp LINK generator runtime NEEDS gemmsmith_emu)
