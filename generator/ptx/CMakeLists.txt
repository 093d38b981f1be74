gemmsmith_module(generator_ptx
  SOURCES
    backend.cpp
    epilogue.cpp
    reorder.cpp
    simt/design.cpp
    simt/gemm.cpp
    simt/generator.cpp
    simt/loader.cpp
    simt/multiplier.cpp
    simt/number.cpp
    simt/output.cpp
    writer.cpp
  PUBLIC logic
  PRIVATE generator_process)
