# The shipped Hopper library: the kernels that the generator proposes for each type, and the winners of
#   gemmsmith tune bench/suite.csv --types bf16 -o tuned --budget 28s && gemmsmith export tuned -o winners.yaml
problems:
  - types: all
    trans: all
  - types: bf16
    trans: NN
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 64, n: 512, k: 512, batch: 192, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x2, us: 42.1379, untuned_us: 42.1379}
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 194.224, untuned_us: 194.224}
      - {m: 4096, n: 8192, k: 14336, tile: 256x144x64, waves: 2x1, stages: 4, cluster: 1x1, tile_group: 4, us: 1320.45, untuned_us: 1341.19}
      - {m: 4097, n: 4097, k: 4097, tile: 128x152x64, waves: 2x1, stages: 6, cluster: 1x2, tile_group: 2, us: 248.72, untuned_us: 254.454}
  - types: bf16
    trans: NT
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 768, n: 768, k: 32768, tile: 128x192x64, waves: 2x1, stages: 5, cluster: 2x4, split_k: 5, us: 59.3982, untuned_us: 59.3982}
      - {m: 768, n: 3072, k: 16384, tile: 192x96x64, waves: 3x1, stages: 5, cluster: 2x1, us: 105.421, untuned_us: 112.248}
      - {m: 1000, n: 999, k: 1001, tile: 128x96x64, waves: 2x1, stages: 7, cluster: 1x4, us: 9.05973, untuned_us: 9.49432}
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 189.994, untuned_us: 189.994}
      - {m: 4096, n: 14336, k: 8192, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 1322.37, untuned_us: 1322.37}
  - types: bf16
    trans: TN
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 256, n: 256, k: 256, tile: 64x32x256, waves: 1x1, stages: 4, cluster: 1x4, us: 1.62768, untuned_us: 1.7616}
      - {m: 512, n: 512, k: 64, batch: 192, tile: 192x64x64, waves: 3x1, stages: 6, cluster: 1x1, us: 46.2022, untuned_us: 49.3892}
      - {m: 1024, n: 1024, k: 1024, tile: 128x64x64, waves: 2x1, stages: 8, cluster: 2x1, us: 6.03304, untuned_us: 6.61024}
      - {m: 2048, n: 256, k: 7168, batch: 8, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x2, us: 99.3753, untuned_us: 100.789}
      - {m: 2048, n: 2048, k: 2048, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 1x2, us: 24.3305, untuned_us: 24.3305}
      - {m: 2176, n: 2176, k: 4096, tile: 128x152x64, waves: 2x1, stages: 6, cluster: 1x1, tile_group: 4, us: 57.6736, untuned_us: 58.9317}
      - {m: 3000, n: 1000, k: 5000, tile: 128x200x64, waves: 2x1, stages: 5, cluster: 4x1, us: 45.152, untuned_us: 45.152}
      - {m: 4096, n: 1, k: 4096, tile: 64x32x128, waves: 1x1, stages: 9, cluster: 1x2, us: 11.803, untuned_us: 11.803}
      - {m: 4096, n: 1, k: 14336, tile: 64x8x256, waves: 1x1, stages: 6, cluster: 1x1, split_k: 2, us: 37.4381, untuned_us: 37.4381}
      - {m: 4096, n: 16, k: 4096, tile: 64x32x128, waves: 1x1, stages: 9, cluster: 1x2, us: 12.3656, untuned_us: 12.3656}
      - {m: 4096, n: 16, k: 14336, tile: 64x16x256, waves: 1x1, stages: 5, cluster: 1x1, split_k: 2, us: 38.1175, untuned_us: 38.1175}
      - {m: 4096, n: 128, k: 4096, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x2, us: 14.0713, untuned_us: 14.0713}
      - {m: 4096, n: 128, k: 14336, tile: 64x64x128, waves: 1x1, stages: 6, cluster: 1x2, us: 43.2055, untuned_us: 43.2055}
      - {m: 4096, n: 512, k: 4096, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x2, us: 25.0688, untuned_us: 25.0688}
      - {m: 4096, n: 512, k: 14336, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x2, us: 82.3807, untuned_us: 82.3807}
      - {m: 4096, n: 4096, k: 4096, calls: 2, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 185.753, untuned_us: 185.753}
      - {m: 4096, n: 4096, k: 14336, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 663.14, untuned_us: 663.14}
      - {m: 6144, n: 1, k: 4096, tile: 64x16x256, waves: 1x1, stages: 5, cluster: 1x1, split_k: 4, us: 17.3345, untuned_us: 18.0929}
      - {m: 6144, n: 16, k: 4096, tile: 64x80x128, waves: 1x1, stages: 6, cluster: 4x1, us: 17.8564, untuned_us: 18.3972}
      - {m: 6144, n: 128, k: 4096, tile: 64x128x64, waves: 1x1, stages: 9, cluster: 4x1, us: 20.1593, untuned_us: 20.1593}
      - {m: 6144, n: 512, k: 4096, tile: 192x128x64, waves: 3x1, stages: 5, cluster: 1x2, us: 35.7633, untuned_us: 35.7633}
      - {m: 6144, n: 4096, k: 4096, tile: 256x152x64, waves: 2x1, stages: 4, cluster: 2x1, us: 294.212, untuned_us: 294.212}
      - {m: 8192, n: 8192, k: 8192, tile: 256x144x64, waves: 2x1, stages: 4, cluster: 1x1, tile_group: 8, us: 1531.29, untuned_us: 1603.58}
      - {m: 28672, n: 1, k: 4096, tile: 64x8x256, waves: 1x1, stages: 6, cluster: 1x1, us: 74.777, untuned_us: 74.777}
      - {m: 28672, n: 16, k: 4096, tile: 64x16x256, waves: 1x1, stages: 5, cluster: 1x1, us: 77.811, untuned_us: 77.811}
      - {m: 28672, n: 128, k: 4096, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 4x1, us: 84.1583, untuned_us: 86.4583}
      - {m: 28672, n: 512, k: 4096, tile: 128x128x64, waves: 2x1, stages: 6, cluster: 1x2, tile_group: 4, us: 171.816, untuned_us: 179.398}
      - {m: 28672, n: 4096, k: 4096, tile: 256x152x64, waves: 2x1, stages: 4, cluster: 2x1, us: 1363.69, untuned_us: 1363.69}
      - {m: 50257, n: 2048, k: 768, tile: 192x128x64, waves: 3x1, stages: 5, cluster: 1x2, us: 297.941, untuned_us: 297.941}
  - types: bf16
    trans: TT
    origin: measured
    device: "NVIDIA H100 80GB HBM3"
    sizes:
      - {m: 4096, n: 4096, k: 4096, tile: 128x256x64, waves: 2x1, stages: 4, cluster: 2x1, us: 191.984, untuned_us: 191.984}
