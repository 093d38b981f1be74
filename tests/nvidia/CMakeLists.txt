gemmsmith_test(simt_test SOURCES simt_test.cpp LINK generator generator_nvidia runtime verification)
gemmsmith_test(gpu_sweep_test SOURCES gpu_sweep_test.cpp LINK runtime verification NEEDS kernels_sm_90a)
gemmsmith_test(wgmma_test SOURCES wgmma_test.cpp ${PROJECT_SOURCE_DIR}/bench/hopper_costs/timings.cpp
  LINK generator generator_process generator_nvidia runtime verification)
gemmsmith_test(streaming_test SOURCES streaming_test.cpp ${PROJECT_SOURCE_DIR}/bench/hopper_costs/timings.cpp
  LINK generator generator_process generator_nvidia runtime tuning verification)

# Without a Hopper GPU every case of the sweep is skipped, and with one none is.
set_tests_properties(gpu_sweep_test PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
