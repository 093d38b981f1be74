# What release 0.1.0 generated these libraries from. The times are made up. The plans are an f32 GEMM of
# 40x24x36 on that release's shipped library. The files here are never made again.
problems:
  - types: bf16
    trans: TN
    arch: gfx942
    search: {tile: 32x32x64}
    origin: measured
    device: A board
    sizes:
      - {m: 70, n: 40, k: 900, bias: f32, activation: gelu, tile: 32x32x64, split_k: 3, us: 12.5}
  - types: bf16
    trans: TN
    arch: gfx1100
    search: {tile: 32x32x64}
    origin: measured
    device: A board
    sizes:
      - {m: 70, n: 40, k: 900, bias: f32, activation: gelu, tile: 32x32x64, split_k: 3, us: 12.5}
  - types: bf16
    trans: TN
    arch: sm_90a
    search: {tile: 64x64x64}
    origin: measured
    device: A board
    sizes:
      - {m: 70, n: 40, k: 900, bias: f32, activation: gelu, tile: 64x64x64, split_k: 3, us: 12.5}
