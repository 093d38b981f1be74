# The shipped Hopper library: the kernels that the generator proposes for each type, and the winners of
#   gemmsmith tune bench/suite.csv --types bf16 -o tuned --budget 28s && gemmsmith export tuned -o winners.yaml
problems:
  - types: all
    trans: all
