# The shipped Hopper library: the kernels that the generator proposes for each type, and the winners of
#   gemmsmith tune bench/suite.csv --types bf16 -o tuned --budget 35s && gemmsmith export tuned -o winners.yaml
problems:
  - types: all
    trans: all
  - types: bf16
    trans: NN
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 64, n: 512, k: 512, batch: 192, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x1, us: 45.1154, untuned_us: 45.1154}
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 173.935, untuned_us: 173.935}
      - {m: 4096, n: 8192, k: 14336, tile: 256x144x64, waves: 2x1, stages: 4, cluster: 1x1, us: 1251.76, untuned_us: 1251.76}
      - {m: 4097, n: 4097, k: 4097, tile: 192x144x64, waves: 3x1, stages: 4, cluster: 1x1, us: 301.085, untuned_us: 301.085}
  - types: bf16
    trans: NT
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 768, n: 768, k: 32768, tile: 128x192x64, waves: 2x1, stages: 5, cluster: 1x1, split_k: 5, us: 57.7972, untuned_us: 60.3324}
      - {m: 768, n: 3072, k: 16384, tile: 192x96x64, waves: 3x1, stages: 5, cluster: 1x1, us: 102.306, untuned_us: 111.372}
      - {m: 1000, n: 999, k: 1001, tile: 128x96x64, waves: 2x1, stages: 7, cluster: 2x4, us: 9.69979, untuned_us: 10.7096}
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 174.356, untuned_us: 174.356}
      - {m: 4096, n: 14336, k: 8192, tile: 256x160x64, waves: 2x1, stages: 4, cluster: 1x1, tile_group: 8, us: 1201.74, untuned_us: 1229.96}
  - types: bf16
    trans: TN
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 512, n: 512, k: 64, batch: 192, tile: 128x64x64, waves: 2x1, stages: 8, cluster: 1x1, us: 47.2677, untuned_us: 51.7098}
      - {m: 1024, n: 1024, k: 1024, tile: 64x128x64, waves: 1x1, stages: 9, cluster: 1x1, us: 6.40347, untuned_us: 6.48208}
      - {m: 2048, n: 256, k: 7168, batch: 8, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 100.947, untuned_us: 105.54}
      - {m: 2048, n: 2048, k: 2048, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 24.2539, untuned_us: 24.2539}
      - {m: 2176, n: 2176, k: 4096, tile: 128x152x64, waves: 2x1, stages: 6, cluster: 1x1, us: 54.2508, untuned_us: 54.2508}
      - {m: 3000, n: 1000, k: 5000, tile: 128x200x64, waves: 2x1, stages: 5, cluster: 4x1, us: 46.137, untuned_us: 46.137}
      - {m: 4096, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 1x1, us: 13.0438, untuned_us: 13.0438}
      - {m: 4096, n: 1, k: 14336, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 1x1, split_k: 2, us: 40.2929, untuned_us: 41.4455}
      - {m: 4096, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 1x1, us: 13.6436, untuned_us: 13.6436}
      - {m: 4096, n: 128, k: 4096, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x1, us: 14.9723, untuned_us: 15.367}
      - {m: 4096, n: 128, k: 14336, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x1, us: 44.7666, untuned_us: 45.474}
      - {m: 4096, n: 512, k: 4096, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 24.158, untuned_us: 24.158}
      - {m: 4096, n: 512, k: 14336, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 79.5256, untuned_us: 80.6487}
      - {m: 4096, n: 4096, k: 4096, calls: 2, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 175.395, untuned_us: 175.395}
      - {m: 4096, n: 4096, k: 14336, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x1, us: 627.087, untuned_us: 627.087}
      - {m: 6144, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 1x1, us: 18.3949, untuned_us: 18.3949}
      - {m: 6144, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 1x1, us: 19.3333, untuned_us: 19.3333}
      - {m: 6144, n: 128, k: 4096, tile: 128x64x64, waves: 2x1, stages: 8, cluster: 1x1, us: 21.5434, untuned_us: 22.3443}
      - {m: 6144, n: 512, k: 4096, tile: 192x128x64, waves: 3x1, stages: 5, cluster: 1x1, us: 34.9853, untuned_us: 35.5008}
      - {m: 6144, n: 4096, k: 4096, tile: 256x152x64, waves: 2x1, stages: 4, cluster: 1x1, us: 270.416, untuned_us: 270.416}
      - {m: 8192, n: 8192, k: 8192, tile: 256x144x64, waves: 2x1, stages: 4, cluster: 1x1, us: 1399.71, untuned_us: 1399.71}
      - {m: 28672, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 4, cluster: 4x1, us: 77.2319, untuned_us: 78.1255}
      - {m: 28672, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 4, cluster: 1x1, us: 81.1104, untuned_us: 81.1104}
      - {m: 28672, n: 128, k: 4096, tile: 64x128x64, waves: 1x1, stages: 9, cluster: 4x1, us: 88.1758, untuned_us: 90.9673}
      - {m: 28672, n: 512, k: 4096, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x1, us: 166.426, untuned_us: 173.385}
      - {m: 28672, n: 4096, k: 4096, tile: 256x152x64, waves: 2x1, stages: 4, cluster: 1x1, us: 1310.21, untuned_us: 1310.21}
      - {m: 50257, n: 2048, k: 768, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 260.935, untuned_us: 265.084}
