gemmsmith_test(terms_test
  SOURCES kernels.cpp special_values_test.cpp terms_test.cpp
  LINK generator runtime verification
  NEEDS gemmsmith_emu)
