gemmsmith_module(generator_process SOURCES files.cpp process.cpp PUBLIC logic PRIVATE Threads::Threads)

add_subdirectory(config)
add_subdirectory(amdgpu)
add_subdirectory(nvidia)

gemmsmith_module(generator
  SOURCES backend.cpp kernel_record.cpp library_builder.cpp
  PUBLIC logic tl::expected
  PRIVATE generator_process generator_amdgpu generator_nvidia Threads::Threads)
