gemmsmith_test(amdgpu_generator_test
  SOURCES assembly_test.cpp bench.cpp launcher.cpp mutation_test.cpp passes_test.cpp planning_test.cpp random_kernels_test.cpp
          schedulers_test.cpp two_streams.cpp
  LINK generator generator_amdgpu runtime verification
  NEEDS gemmsmith_emu)

gemmsmith_test(amdgpu_library_test
  SOURCES bench.cpp corpus_test.cpp known_faults_test.cpp shipped_library_test.cpp two_streams.cpp
  LINK tuning
  NEEDS gemmsmith_emu kernels)
