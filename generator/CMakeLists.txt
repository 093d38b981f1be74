add_subdirectory(config)
add_subdirectory(amdgpu)
add_subdirectory(ptx)
