gemmsmith_test(verification_test SOURCES plain_gemm.cpp verification_test.cpp LINK verification)
gemmsmith_test(tuner_test
  SOURCES command_test.cpp import_test.cpp losses_test.cpp own_kernels_test.cpp report_test.cpp search_test.cpp tensile_corpus_test.cpp
  LINK generator_process report tuning
  NEEDS gemmsmith_command gemmsmith_emu kernels_gfx942)
