# The shipped Hopper library: the kernels that the generator proposes for each type, and the winners of
#   gemmsmith tune bench/suite.csv --types bf16 -o tuned --budget 60s && gemmsmith export tuned -o winners.yaml
# Where bench_cublaslt --candidates timed another kernel faster, the entry has that kernel and its time.
problems:
  - types: all
    trans: all
  - types: bf16
    trans: NN
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 64, n: 512, k: 512, batch: 192, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x2, swapped: true, us: 44.7171, untuned_us: 45.2148}
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 183.038, untuned_us: 183.038}
      - {m: 4096, n: 8192, k: 14336, tile: 256x144x64, waves: 2x1, stages: 4, cluster: 1x1, us: 1251.76, untuned_us: 1251.76}
      - {m: 4097, n: 4097, k: 4097, tile: 192x144x64, waves: 3x1, stages: 4, cluster: 1x1, us: 304.105, untuned_us: 304.105}
  - types: bf16
    trans: NT
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 768, n: 768, k: 32768, tile: 128x192x64, waves: 2x1, stages: 5, cluster: 1x1, split_k: 5, us: 57.943, untuned_us: 57.943}
      - {m: 768, n: 3072, k: 16384, tile: 96x192x64, waves: 1x3, stages: 5, cluster: 1x1, swapped: true, us: 102.1, untuned_us: 107.3}
      - {m: 1000, n: 999, k: 1001, tile: 128x96x64, waves: 2x1, stages: 7, cluster: 2x4, us: 9.39239, untuned_us: 9.39239}
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 186.288, untuned_us: 186.288}
      - {m: 4096, n: 14336, k: 8192, tile: 256x160x64, waves: 2x1, stages: 4, cluster: 1x1, tile_group: 8, us: 1316.48, untuned_us: 1316.48}
  - types: bf16
    trans: TN
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 256, n: 256, k: 256, tile: 64x32x256, waves: 1x1, stages: 4, cluster: 1x4, us: 2.47896, untuned_us: 2.50464}
      - {m: 512, n: 512, k: 64, batch: 192, tile: 64x128x64, waves: 1x2, stages: 8, cluster: 1x1, swapped: true, us: 47.1085, untuned_us: 47.854}
      - {m: 1024, n: 1024, k: 1024, tile: 128x64x64, waves: 1x1, stages: 9, cluster: 1x1, swapped: true, us: 6.0072, untuned_us: 6.14536}
      - {m: 2048, n: 256, k: 7168, batch: 8, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 101.67, untuned_us: 101.67}
      - {m: 2048, n: 2048, k: 2048, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 23.9438, untuned_us: 23.9438}
      - {m: 2176, n: 2176, k: 4096, tile: 128x96x64, waves: 2x1, stages: 7, cluster: 1x1, us: 53.4818, untuned_us: 55.5826}
      - {m: 3000, n: 1000, k: 5000, tile: 200x128x64, waves: 1x2, stages: 5, cluster: 1x4, swapped: true, us: 45.4523, untuned_us: 46.1439}
      - {m: 4096, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 1x1, us: 13.0663, untuned_us: 13.0663}
      - {m: 4096, n: 1, k: 14336, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 1x1, split_k: 2, us: 40.3993, untuned_us: 40.3993}
      - {m: 4096, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 1x1, us: 13.6123, untuned_us: 13.6123}
      - {m: 4096, n: 16, k: 14336, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 1x1, split_k: 2, us: 41.1669, untuned_us: 41.1669}
      - {m: 4096, n: 128, k: 4096, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x1, us: 15.047, untuned_us: 15.047}
      - {m: 4096, n: 128, k: 14336, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x1, us: 44.8138, untuned_us: 44.8138}
      - {m: 4096, n: 512, k: 4096, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 24.0782, untuned_us: 24.0782}
      - {m: 4096, n: 512, k: 14336, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 80.3019, untuned_us: 80.3019}
      - {m: 4096, n: 4096, k: 4096, calls: 2, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 183.756, untuned_us: 183.756}
      - {m: 4096, n: 4096, k: 14336, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 677.684, untuned_us: 677.684}
      - {m: 6144, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 1x1, us: 18.3949, untuned_us: 18.3949}
      - {m: 6144, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 1x1, us: 19.3333, untuned_us: 19.3333}
      - {m: 6144, n: 128, k: 4096, tile: 96x64x128, waves: 1x1, stages: 5, cluster: 1x1, swapped: true, us: 20.9302, untuned_us: 21.6837}
      - {m: 6144, n: 512, k: 4096, tile: 192x128x64, waves: 3x1, stages: 5, cluster: 1x1, us: 34.3991, untuned_us: 34.3991}
      - {m: 6144, n: 4096, k: 4096, tile: 256x152x64, waves: 2x1, stages: 4, cluster: 1x1, us: 270.416, untuned_us: 270.416}
      - {m: 8192, n: 8192, k: 8192, tile: 128x224x64, waves: 2x1, stages: 4, cluster: 2x1, us: 1592, untuned_us: 1608.48}
      - {m: 28672, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 4x1, us: 77.608, untuned_us: 77.608}
      - {m: 28672, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 4x1, us: 80.3697, untuned_us: 81.206}
      - {m: 28672, n: 128, k: 4096, tile: 112x64x64, waves: 1x1, stages: 9, cluster: 1x2, swapped: true, us: 87.1, untuned_us: 87.8}
      - {m: 28672, n: 512, k: 4096, tile: 176x128x64, waves: 1x2, stages: 5, cluster: 1x2, swapped: true, tile_group: 4, us: 171.143, untuned_us: 176.169}
      - {m: 28672, n: 4096, k: 4096, tile: 256x152x64, waves: 2x1, stages: 4, cluster: 1x1, us: 1341.65, untuned_us: 1341.65}
      - {m: 50257, n: 2048, k: 768, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 288.662, untuned_us: 288.662}
  - types: bf16
    trans: TT
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 172.9, untuned_us: 174.2}
