# A search that names its own kernels. Whatever it leaves out, the generator chooses.
#   gemmsmith generate examples/search.yaml --arch gfx942 -o my-library
problems:
  - types: bf16
    trans: [TN, NN]
    sizes:
      - {m: 4096, n: 4096, k: 4096}
      - {m: 6144, n: [1, 16, 128], k: 4096}
    search:
      tile: [256x224x64, 128x128x64, 64x16x64]
      split_k: [1, 4]
