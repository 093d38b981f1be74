# A small workload, which tunes in seconds even on the emulator:
#   gemmsmith tune examples/small.yaml -o my-library
problems:
  - types: f16
    trans: TN
    sizes:
      - {m: 512, n: 384, k: 256}
  - types: f16
    trans: NN
    sizes:
      - {m: 2880, n: 160, k: 2880}
      - {m: 768, n: 512, k: 3072}
      - {m: 1280, n: 1000, k: 1280}
  - types: f16
    trans: NT
    sizes:
      - {m: 320, n: 1280, k: 2048}
