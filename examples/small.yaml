# A small workload, which tunes in seconds even on the emulator:
#   gemmsmith tune examples/small.yaml -o my-library
problems:
  - types: f16
    trans: TN
    sizes:
      - {m: 512, n: 384, k: 256}
      - {m: 4096, n: 4096, k: 4096}
      - {m: 4096, n: [1, 16, 128], k: 4096}
