gemmsmith_test(cost_model_test SOURCES cost_test.cpp ${PROJECT_SOURCE_DIR}/bench/recorded_efficiency.cpp LINK logic)
