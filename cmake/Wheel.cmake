# What a Python wheel ships, under gemmsmith/native. A wheel holds no links, so each library goes in under one name.

foreach(library gemmsmith gemmsmith_blas gemmsmith_cublas gemmsmith_hipblaslt gemmsmith_rocblas gemmsmith_emu)
  install(PROGRAMS $<TARGET_FILE:${library}> DESTINATION lib RENAME lib${library}.so)
endforeach()
install(TARGETS gemmsmith_command DESTINATION bin)
install(DIRECTORY runtime/include/ DESTINATION include)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith DESTINATION lib
        FILES_MATCHING PATTERN *.table PATTERN *.hsaco PATTERN *.cubin)

# The emulator's links become copies. The runtime finds the one that a program has loaded by its soname.
file(GLOB hip_names RELATIVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith/emulator
     ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith/emulator/*)
foreach(name IN LISTS hip_names)
  install(PROGRAMS $<TARGET_FILE:gemmsmith_emu> DESTINATION lib/gemmsmith/emulator RENAME ${name})
endforeach()
