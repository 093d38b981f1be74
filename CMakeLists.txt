cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

project(Gemmsmith VERSION 0.2.0 LANGUAGES C CXX DESCRIPTION "GEMM kernel generator and runtime selector")

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Subproject.cmake)
  return()
endif()

option(GEMMSMITH_TESTS "Build the tests" ON)
option(GEMMSMITH_BENCHMARKS "Build the benchmarks" ON)
option(GEMMSMITH_WERROR "Treat compiler warnings as errors" ON)

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(logic)
add_subdirectory(generator)
add_subdirectory(runtime)
add_subdirectory(emulator)
add_subdirectory(tuner)
add_subdirectory(kernels)
include(cmake/Install.cmake)
add_custom_target(product DEPENDS gemmsmith_command gemmsmith front_ends gemmsmith_emu kernels)

if(GEMMSMITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GEMMSMITH_BENCHMARKS)
  add_subdirectory(bench)
endif()
