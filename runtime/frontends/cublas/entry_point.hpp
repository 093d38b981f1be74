#pragma once

// One process may hold cuBLAS 12 and 13, from two packages, and a handle must go back to the release that made it. So
// the files of entry points are compiled once for each GEMMSMITH_CUBLAS_RELEASE, under that release's symbol versions.

#include "runtime/frontends/cublas/common.hpp"
#include "runtime/frontends/interposition.hpp"

#define GEMMSMITH_QUOTE(text) GEMMSMITH_QUOTE_AS_IS(text)
#define GEMMSMITH_QUOTE_AS_IS(text) #text
#define GEMMSMITH_JOIN(left, right) GEMMSMITH_JOIN_AS_IS(left, right)
#define GEMMSMITH_JOIN_AS_IS(left, right) left##right

#define GEMMSMITH_VERSION_OF(library) #library ".so." GEMMSMITH_QUOTE(GEMMSMITH_CUBLAS_RELEASE)
#define GEMMSMITH_OWN_NAME(name) GEMMSMITH_JOIN(GEMMSMITH_JOIN(gemmsmith_, GEMMSMITH_CUBLAS_RELEASE), name)

/// Begins the definition of an entry point. GEMMSMITH_CUBLAS_BINDING is `@@` for the default release, and else `@`.
#define GEMMSMITH_ENTRY_POINT(library, name)                                                        \
  __asm__(".symver " GEMMSMITH_QUOTE(                                                               \
      GEMMSMITH_OWN_NAME(name)) ", " #name GEMMSMITH_CUBLAS_BINDING GEMMSMITH_VERSION_OF(library)); \
  extern "C" [[gnu::visibility("default")]] Status GEMMSMITH_OWN_NAME(name)

#define GEMMSMITH_PASS_ON(library, name, ...)                                                                \
  blas::call_next<GEMMSMITH_OWN_NAME(name)>({#name, GEMMSMITH_VERSION_OF(library)}, Status::not_initialized, \
                                            __VA_ARGS__)
