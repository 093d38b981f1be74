- rocblas_function: rocblas_dgemm_strided_batched
  transA: T
  transB: N
  M: 12
  N: 20
  K: 28
  batch_count: 5
  call_count: 7
