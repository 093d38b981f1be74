# Objects, since nothing in the shared library calls the entry points and an archive's would be left out.
add_library(gemmsmith_emu_timing OBJECT
  data_paths.cpp instruction_cost.cpp interface.cpp lds_banks.cpp report.cpp simulation.cpp trace.cpp unit_design.cpp)
gemmsmith_compile_strictly(gemmsmith_emu_timing)
target_link_libraries(gemmsmith_emu_timing PUBLIC gemmsmith_emu_core)
target_link_libraries(gemmsmith_emu PRIVATE gemmsmith_emu_timing)
