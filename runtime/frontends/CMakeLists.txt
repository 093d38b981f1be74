gemmsmith_module(interposition SOURCES interposition.cpp PUBLIC runtime ${CMAKE_DL_LIBS})

gemmsmith_shared_library(gemmsmith_blas EXPORTS netlib/netlib.map SOURCES netlib/host_gemm.cpp netlib/netlib.cpp)
target_link_libraries(gemmsmith_blas PRIVATE interposition)

gemmsmith_shared_library(gemmsmith_rocblas
  EXPORTS rocblas/rocblas.map
  SOURCES rocblas/rocblas_gemm.cpp rocblas/rocblas_symbols.cpp stream_runner.cpp)
target_link_libraries(gemmsmith_rocblas PRIVATE interposition)
