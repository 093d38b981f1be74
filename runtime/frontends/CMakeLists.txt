gemmsmith_module(call_statistics SOURCES statistics.cpp PUBLIC logic)

gemmsmith_module(front_end
  SOURCES front_end.cpp gemm.cpp gpu.cpp interposition.cpp vendor_speed.cpp lt/epilogue.cpp lt/matmul.cpp lt/numbers.cpp
  PUBLIC call_statistics runtime tl::expected ${CMAKE_DL_LIBS}
  PRIVATE runtime_cuda)

add_custom_target(front_ends)

# gemmsmith_front_end(name SOURCES ...): libgemmsmith_<name>.so, which exports what its map lists.
function(gemmsmith_front_end name)
  gemmsmith_shared_library(gemmsmith_${name} ${ARGN})
  target_link_libraries(gemmsmith_${name} PRIVATE front_end)
  add_dependencies(front_ends gemmsmith_${name})
  # A preload that brought the system's C++ library would displace the newer one that a Conda program needs.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(gemmsmith_${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
  endif()
endfunction()

gemmsmith_front_end(blas EXPORTS netlib/netlib.map SOURCES netlib/host_gemm.cpp netlib/netlib.cpp)
gemmsmith_front_end(rocblas EXPORTS rocblas/rocblas.map SOURCES rocblas/rocblas_gemm.cpp rocblas/rocblas_symbols.cpp)
gemmsmith_front_end(hipblaslt
  EXPORTS hipblaslt/hipblaslt.map
  SOURCES hipblaslt/hipblaslt_symbols.cpp hipblaslt/shadows.cpp)
gemmsmith_front_end(cublas
  EXPORTS cublas/cublas.map
  SOURCES cublas/attribute_reader.cpp cublas/common.cpp cublas/cublas_gemm.cpp cublas/cublaslt_matmul.cpp)

set(cublas_releases 12 13)
set(cublas_bindings @ @@)
foreach(release binding IN ZIP_LISTS cublas_releases cublas_bindings)
  add_library(cublas_${release} OBJECT cublas/cublas_symbols.cpp cublas/cublaslt_symbols.cpp)
  gemmsmith_compile_strictly(cublas_${release})
  target_compile_definitions(cublas_${release} PRIVATE GEMMSMITH_CUBLAS_RELEASE=${release}
                                                       GEMMSMITH_CUBLAS_BINDING="${binding}")
  target_link_libraries(cublas_${release} PRIVATE front_end)
  target_link_libraries(gemmsmith_cublas PRIVATE cublas_${release})
endforeach()
