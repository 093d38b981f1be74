gemmsmith_test(groups_test
  SOURCES ../amdgpu/bench.cpp choices_test.cpp kernels_test.cpp problems.cpp
  LINK generator generator_process runtime timing_model verification
  NEEDS gemmsmith_emu)
