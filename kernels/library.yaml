# The shipped library of every architecture that has no file of its own here. With no sizes and no search, it gets the
# kernels that the generator proposes for each type, and each type's fallback.
problems:
  - types: all
    trans: all
