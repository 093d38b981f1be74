gemmsmith_find_static(msgpack_c msgpack.h msgpackc)
# Debian does not compile its archive of zstd for use in shared libraries. LLVM loads the shared one anyway.
find_library(ZSTD_LIBRARY zstd REQUIRED)

# LLVM's C interface is all that is used, so its slow CMake package is not needed. The tests tie the emulator to release 22.
set(llvm_prefixes /usr/lib/llvm-22 /usr/lib64/llvm22)
find_path(LLVM_INCLUDE_DIR llvm-c/Disassembler.h HINTS ${llvm_prefixes} PATH_SUFFIXES include REQUIRED)
find_library(LLVM_LIBRARY NAMES LLVM-22 HINTS ${llvm_prefixes} PATH_SUFFIXES lib lib64 REQUIRED)

gemmsmith_module(gemmsmith_emu_core
  SOURCES code_object.cpp device_memory.cpp launch.cpp metadata.cpp processor.cpp program.cpp recording.cpp
          rules.cpp
          checks/cdna_wait_states.cpp checks/coherence.cpp
          checks/declarations.cpp checks/operands.cpp checks/rdna_dependencies.cpp
          checks/replay_clauses.cpp
          isa/addressing.cpp isa/atomics.cpp isa/cache_policy.cpp
          isa/control.cpp isa/cross_lane.cpp isa/decoder.cpp isa/disassembler.cpp isa/lds_memory.cpp
          isa/matrix.cpp isa/numbers.cpp isa/register_indexing.cpp
          isa/scalar.cpp isa/scalar_memory.cpp isa/syntax.cpp isa/transfer.cpp
          isa/vector_decode.cpp isa/vector_execute.cpp isa/vector_float.cpp isa/vector_integer.cpp isa/vector_memory.cpp
          machine/compute_unit.cpp machine/dispatch.cpp machine/lds.cpp machine/memory_view.cpp machine/poison.cpp
          machine/registers.cpp machine/wait_counters.cpp machine/wave.cpp machine/wave_start.cpp
  PUBLIC third_party::fmt
  PRIVATE third_party::msgpack_c ${LLVM_LIBRARY} Threads::Threads)
target_include_directories(gemmsmith_emu_core SYSTEM PRIVATE ${LLVM_INCLUDE_DIR})
target_compile_options(gemmsmith_emu_core PRIVATE -fno-math-errno -fno-trapping-math -Wno-psabi)

# Lane loops are several times faster with AVX2 and FMA, so they are used wherever the building machine has them.
include(CheckCSourceRuns)
if(NOT CMAKE_CROSSCOMPILING)
  check_c_source_runs([[int main(void) { return !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")
                                                || !__builtin_cpu_supports("bmi2"); }]] GEMMSMITH_EMULATOR_AVX2)
endif()
if(GEMMSMITH_EMULATOR_AVX2)
  target_compile_options(gemmsmith_emu_core PRIVATE -march=x86-64-v3)
endif()

add_library(gemmsmith_emu SHARED hip/bundles.cpp hip/devices.cpp hip/errors.cpp hip/fat_binaries.cpp hip/memory.cpp
                                 hip/modules.cpp hip/overlap.cpp hip/streams.cpp)
gemmsmith_compile_strictly(gemmsmith_emu)
target_link_libraries(gemmsmith_emu PRIVATE gemmsmith_emu_core third_party::hip_headers ${ZSTD_LIBRARY})
# Its calls to its own HIP functions must not reach a real HIP in the same process.
target_link_options(gemmsmith_emu PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hip/exports.map
                                          LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--no-undefined)

set_target_properties(gemmsmith_emu PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# With this folder on the library path, a program that was linked to HIP runs on the emulator.
set(as_hip ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith/emulator)
file(MAKE_DIRECTORY ${as_hip})
foreach(major 6 7)
  file(CREATE_LINK ../../libgemmsmith_emu.so ${as_hip}/libamdhip64.so.${major} SYMBOLIC)
endforeach()

add_subdirectory(timing)
