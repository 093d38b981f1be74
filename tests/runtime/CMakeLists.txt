add_library(rocblas_stand_in SHARED rocblas_stand_in.cpp)
target_include_directories(rocblas_stand_in PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(rocblas_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

gemmsmith_test(runtime_test
  SOURCES blas_test.cpp contexts_test.cpp epilogue_test.cpp gpu.cpp groups_test.cpp operations_test.cpp plans_test.cpp
          quantised_test.cpp
  LINK gemmsmith logic test_einsum ${CMAKE_DL_LIBS}
  NEEDS gemmsmith_blas gemmsmith_emu gemmsmith_rocblas kernels_gfx942 kernels_gfx1100 rocblas_stand_in)
add_test(NAME runtime_test_gfx1100 COMMAND runtime_test --gtest_brief=1)
set_tests_properties(runtime_test_gfx1100 PROPERTIES ENVIRONMENT GEMMSMITH_DEVICE=emu:gfx1100)

# Libraries without a GEMM take the names of the system's BLAS, so that there is no next one.
add_executable(linked_blas linked_blas.c)
set_target_properties(linked_blas PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(linked_blas PRIVATE gemmsmith_blas)
set(no_blas ${CMAKE_CURRENT_BINARY_DIR}/no_blas)
file(MAKE_DIRECTORY ${no_blas})
foreach(soname libblas.so.3 libopenblas.so.0)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/tests/lib/librocblas_stand_in.so ${no_blas}/${soname} SYMBOLIC)
endforeach()
foreach(device emu:gfx942 hip:99)
  add_test(NAME linked_blas_${device} COMMAND linked_blas)
  set_tests_properties(linked_blas_${device} PROPERTIES ENVIRONMENT "GEMMSMITH_DEVICE=${device};LD_LIBRARY_PATH=${no_blas}")
endforeach()

# Netlib's own sizes take minutes on the emulator: netlib.sh runs them when it is given none.
set(blas $<TARGET_FILE:gemmsmith_blas>)
add_test(NAME netlib_gfx942 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib.sh ${blas} emu:gfx942 "s d c z" "0 1 9")
add_test(NAME netlib_gfx1100 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib.sh ${blas} emu:gfx1100 s "0 1 9")
add_test(NAME numpy COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/numpy.sh ${blas})

# The manual's examples, cut out of it and built as its readers would build them.
function(gemmsmith_manual_example name page language standard expected)
  set(manual ${PROJECT_SOURCE_DIR}/docs/${page})
  add_custom_command(OUTPUT ${name}.${language}
                     COMMAND sed -n "/^```${language}\$/,/^```\$/ {/^```/!p}" ${manual} > ${name}.${language}
                     DEPENDS ${manual} VERBATIM)
  add_executable(${name} ${name}.${language})
  set_target_properties(${name} PROPERTIES ${standard} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gemmsmith_compile_strictly(${name})
  target_link_libraries(${name} PRIVATE gemmsmith::gemmsmith)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT GEMMSMITH_DEVICE=emu:gfx942 PASS_REGULAR_EXPRESSION ${expected})
endfunction()
gemmsmith_manual_example(example_c api.md c "C_STANDARD;99" "^23 34 31 46")
gemmsmith_manual_example(example_cpp api.md cpp "CXX_STANDARD;17" "^24 from gemm_f32_TN_")
gemmsmith_manual_example(example_groups groups-and-epilogues.md cpp "CXX_STANDARD;17" "^256")
gemmsmith_manual_example(example_quantised quantised.md cpp "CXX_STANDARD;17" "^192")

# With the emulator installed under HIP's own name, the example finds it as it would a real GPU.
set(hip_folder ${CMAKE_CURRENT_BINARY_DIR}/emulator_as_hip)
file(MAKE_DIRECTORY ${hip_folder})
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libgemmsmith_emu.so ${hip_folder}/libamdhip64.so.7 SYMBOLIC)
add_test(NAME example_on_system_hip COMMAND example_c)
set_tests_properties(example_on_system_hip PROPERTIES ENVIRONMENT "GEMMSMITH_DEVICE=;LD_LIBRARY_PATH=${hip_folder}"
                                                      PASS_REGULAR_EXPRESSION "^23 34 31 46")
