gemmsmith_test(numeric_test SOURCES numeric_test.cpp LINK logic)
