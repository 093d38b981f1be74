gemmsmith_module(generator_ptx
  SOURCES
    backend.cpp
    epilogue.cpp
    writer.cpp
  PUBLIC logic
  PRIVATE generator_process)
