gemmsmith_test(terms_test
  SOURCES kernels.cpp plain_kernels_test.cpp quantised_test.cpp special_values_test.cpp terms_test.cpp
  LINK generator runtime tuning verification
  NEEDS gemmsmith_emu kernels)
