problems:
  - &first
    types: [bf16, "f8,bf8:f16"]
    trans: [TN, NN]
    sizes:
      - {m: 64, n: [1, 16], k: 96, batch: 3, lda: 128, stride_b: 0, ldc: 72, stride_d: 9000, alignment_a: 4, calls: 2.5}
      - {m: 8, n: 8, k: 8, bias: f32, activation: gelu, scale_a: vector, scale_d: true, batching: pointer_array}
    search: {tile: [256x224x64, 64x64], waves: 2x2, stages: 2, cluster: 2x1, aligned: no, split_k: [1, 4], tile_group: 8}
  - <<: *first
    types: c64
    trans: CN
    arch: gfx942
    nearest: true
    origin: measured
    device: "a \"GPU\""
    sizes: {m: 5, n: 6, k: 7, conjugate_b: true, tile: 32x32x8, split_k: 2, us: 1.5, untuned_us: 2}
  - {types: all, trans: all}
