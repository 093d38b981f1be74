// libgemmsmith_blas.so: the Fortran and CBLAS interfaces of GEMM, with 32-bit integers.

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <utility>

#include "runtime/frontends/interposition.hpp"
#include "runtime/frontends/netlib/host_gemm.hpp"

extern "C" {
// A program may bring its own handlers; otherwise its BLAS has them.
[[gnu::weak]] void xerbla_(const char* routine, const int* argument, std::size_t routine_length);
[[gnu::weak]] void cblas_xerbla(int argument, const char* routine, const char* format, ...);
}

namespace gemmsmith::blas {
namespace {

using FortranGemm = void(const char*, const char*, const int*, const int*, const int*, const void*, const void*,
                         const int*, const void*, const int*, const void*, void*, const int*, std::size_t, std::size_t);

struct Routine {
  DataType type;
  const char* symbol;
  const char* fortran_name;
  const char* cblas_name;
};
constexpr Routine kSingle{DataType::f32, "sgemm_", "SGEMM ", "cblas_sgemm"};
constexpr Routine kDouble{DataType::f64, "dgemm_", "DGEMM ", "cblas_dgemm"};
constexpr Routine kComplex{DataType::c32, "cgemm_", "CGEMM ", "cblas_cgemm"};
constexpr Routine kDoubleComplex{DataType::c64, "zgemm_", "ZGEMM ", "cblas_zgemm"};

constexpr int kRowMajor = 101;
constexpr int kColumnMajor = 102;

char letter_from_fortran(char letter) {
  switch (letter) {
    case 'n': return 'N';
    case 't': return 'T';
    case 'c': return 'C';
    default: return letter;
  }
}

char letter_from_cblas(int transpose) {
  switch (transpose) {
    case 111: return 'N';
    case 112: return 'T';
    case 113: return 'C';
    default: return '?';
  }
}

bool is_transpose(char letter) { return letter == 'N' || letter == 'T' || letter == 'C'; }

/// The position of the first bad argument in the Fortran call, or 0.
int first_bad_argument(const HostGemm& call) {
  if (!is_transpose(call.trans_a)) return 1;
  if (!is_transpose(call.trans_b)) return 2;
  if (call.m < 0) return 3;
  if (call.n < 0) return 4;
  if (call.k < 0) return 5;
  if (call.lda < std::max(1, call.trans_a == 'N' ? call.m : call.k)) return 8;
  if (call.ldb < std::max(1, call.trans_b == 'N' ? call.k : call.n)) return 10;
  if (call.ldc < std::max(1, call.m)) return 13;
  return 0;
}

void print_bad_argument(const char* routine, int argument) {
  std::fprintf(stderr, "gemmsmith: argument %d of %s has an illegal value\n", argument, routine);
}

FortranGemm* find_next_gemm(const char* symbol) {
  void* next = find_next_symbol({symbol});
  for (const char* soname : {"libblas.so.3", "libopenblas.so.0"}) {
    if (next == nullptr) next = find_installed_symbol(soname, symbol);
  }
  return reinterpret_cast<FortranGemm*>(next);
}

/// CBLAS calls too go on to the Fortran routine: the next library's CBLAS might call ours.
template <const Routine& kRoutine>
void compute(const HostGemm& call) {
  static FortranGemm* const next = find_next_gemm(kRoutine.symbol);
  if (compute_on_device(call, next != nullptr)) return;
  if (next == nullptr) return compute_with_loops(call);
  next(&call.trans_a, &call.trans_b, &call.m, &call.n, &call.k, call.alpha, call.a, &call.lda, call.b, &call.ldb,
       call.beta, call.c, &call.ldc, 1, 1);
}

template <const Routine& kRoutine>
void fortran_gemm(HostGemm call) {
  call.trans_a = letter_from_fortran(call.trans_a);
  call.trans_b = letter_from_fortran(call.trans_b);
  const int argument = first_bad_argument(call);
  if (argument == 0) return compute<kRoutine>(call);
  log_refusal(kRoutine.symbol, argument);
  if (xerbla_ == nullptr) return print_bad_argument(kRoutine.symbol, argument);
  xerbla_(kRoutine.fortran_name, &argument, std::strlen(kRoutine.fortran_name));
}

/// Checks a CBLAS call and makes it column-major. Gives the position of the first bad argument, or 0.
int translate_cblas(int layout, HostGemm& call) {
  if (layout != kRowMajor && layout != kColumnMajor) return 1;
  if (!is_transpose(call.trans_a)) return 2;
  if (!is_transpose(call.trans_b)) return 3;
  if (layout == kRowMajor) {
    std::swap(call.trans_a, call.trans_b);
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.lda, call.ldb);
  }
  // Netlib's handler expects the positions of the swapped call.
  const int argument = first_bad_argument(call);
  return argument == 0 ? 0 : argument + 1;
}

template <const Routine& kRoutine>
void cblas_gemm(int layout, HostGemm call) {
  const int argument = translate_cblas(layout, call);
  if (argument == 0) return compute<kRoutine>(call);
  log_refusal(kRoutine.cblas_name, argument);
  if (cblas_xerbla == nullptr) return print_bad_argument(kRoutine.cblas_name, argument);
  cblas_xerbla(argument, kRoutine.cblas_name, "");
}

// CBLAS passes real scalars by value, and complex ones by address.
const void* address_of(const float& scalar) { return &scalar; }
const void* address_of(const double& scalar) { return &scalar; }
const void* address_of(const void* scalar) { return scalar; }

}  // namespace

#define GEMMSMITH_DEFINE_GEMM(prefix, routine, Scalar)                                                                \
  extern "C" [[gnu::visibility("default")]] void prefix##gemm_(                                                       \
      const char* trans_a, const char* trans_b, const int* m, const int* n, const int* k, const void* alpha,          \
      const void* a, const int* lda, const void* b, const int* ldb, const void* beta, void* c, const int* ldc) {      \
    fortran_gemm<routine>({(routine).type, *trans_a, *trans_b, *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc});  \
  }                                                                                                                   \
  extern "C" [[gnu::visibility("default")]] void cblas_##prefix##gemm(                                                \
      int layout, int trans_a, int trans_b, int m, int n, int k, Scalar alpha, const void* a, int lda, const void* b, \
      int ldb, Scalar beta, void* c, int ldc) {                                                                       \
    cblas_gemm<routine>(layout, {(routine).type, letter_from_cblas(trans_a), letter_from_cblas(trans_b), m, n, k,     \
                                 address_of(alpha), a, lda, b, ldb, address_of(beta), c, ldc});                       \
  }

GEMMSMITH_DEFINE_GEMM(s, kSingle, float)
GEMMSMITH_DEFINE_GEMM(d, kDouble, double)
GEMMSMITH_DEFINE_GEMM(c, kComplex, const void*)
GEMMSMITH_DEFINE_GEMM(z, kDoubleComplex, const void*)

}  // namespace gemmsmith::blas
