add_library(test_einsum STATIC einsum.cpp)
target_include_directories(test_einsum PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_einsum PUBLIC logic)

gemmsmith_test(logic_test SOURCES declaration_test.cpp table_test.cpp tensor_test.cpp LINK logic test_einsum)
