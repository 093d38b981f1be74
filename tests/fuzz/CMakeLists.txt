gemmsmith_module(fuzz_targets SOURCES table_target.cpp text_targets.cpp PUBLIC generator_config)
gemmsmith_test(fuzz_corpus_test SOURCES corpus_test.cpp LINK fuzz_targets)

# tests/fuzz/run configures such a build.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  foreach(reader config log table)
    add_executable(fuzz_${reader} fuzzer.cpp)
    gemmsmith_compile_strictly(fuzz_${reader})
    target_compile_definitions(fuzz_${reader} PRIVATE FUZZ_TARGET=any_${reader})
    target_link_libraries(fuzz_${reader} PRIVATE fuzz_targets -fsanitize=fuzzer)
  endforeach()
endif()
