add_subdirectory(cuda)

include(GNUInstallDirs)

gemmsmith_module(runtime
  SOURCES
    devices.cpp
    hip/api.cpp
    hip/device.cpp
    installation.cpp
    library.cpp
  PUBLIC logic Threads::Threads
  PRIVATE runtime_cuda ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS GEMMSMITH_INSTALL_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
