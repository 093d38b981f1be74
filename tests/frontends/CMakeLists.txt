# Release 0 has no symbol versions, as hipBLASLt has none.
foreach(release 0 12 13)
  set(stand_in lt_stand_in_${release})
  add_library(${stand_in} MODULE lt_stand_in.cpp)
  target_include_directories(${stand_in} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${stand_in} PRIVATE RELEASE=${release})
  target_compile_options(${stand_in} PRIVATE -O0)
  set_target_properties(${stand_in} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
  if(release)
    file(CONFIGURE OUTPUT ${stand_in}.map CONTENT "libcublas.so.${release} { global: cublas[!L]*; local: *; };
                                                   libcublasLt.so.${release} { global: cublasLt*; };")
    target_link_options(${stand_in} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${stand_in}.map)
  endif()
endforeach()

gemmsmith_test(front_ends_test
  SOURCES boards_test.cpp cublas_test.cpp front_ends.cpp lt_test.cpp lt_training_test.cpp ../runtime/gpu.cpp
  LINK gemmsmith runtime ${CMAKE_DL_LIBS}
  NEEDS front_ends gemmsmith_emu kernels_gfx942 lt_stand_in_0 lt_stand_in_12 lt_stand_in_13)

add_executable(rocblas_program rocblas_program.cpp)
target_include_directories(rocblas_program PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rocblas_program PRIVATE gemmsmith_emu rocblas_stand_in third_party::hip_headers Threads::Threads)
set_target_properties(rocblas_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
# A sanitized front end cannot be preloaded into the system's programs.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME exec COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exec.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(exec PROPERTIES TIMEOUT 300)
endif()
