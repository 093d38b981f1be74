# Objects, since nothing in the shared library calls the entry points and an archive's would be left out.
add_library(gemmsmith_emu_timing OBJECT
  chip.cpp chip_design.cpp data_paths.cpp instruction_cost.cpp interface.cpp l2_cache.cpp lds_banks.cpp profile.cpp
  report.cpp shortening.cpp simulation.cpp sketch.cpp subject.cpp trace.cpp unit_design.cpp)
gemmsmith_compile_strictly(gemmsmith_emu_timing)
target_compile_options(gemmsmith_emu_timing PRIVATE $<TARGET_PROPERTY:gemmsmith_emu_core,COMPILE_OPTIONS>)
target_link_libraries(gemmsmith_emu_timing PUBLIC gemmsmith_emu_core)
target_link_libraries(gemmsmith_emu PRIVATE gemmsmith_emu_timing)
