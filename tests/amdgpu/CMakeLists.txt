gemmsmith_test(amdgpu_kernels_test
  SOURCES bench.cpp random_kernels_test.cpp
  LINK generator runtime verification
  NEEDS gemmsmith_emu)
