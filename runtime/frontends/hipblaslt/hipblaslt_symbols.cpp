// libgemmsmith_hipblaslt.so. Handles, descriptors and algorithms stay hipBLASLt's, so that any call can be passed on.

#include <array>

#include "runtime/frontends/front_end.hpp"
#include "runtime/frontends/hipblaslt/shadows.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::hipblaslt {

enum class Status : int { success = 0, not_initialized = 1, execution_failed = 5 };

struct Algorithm {
  std::int32_t solution_index;
  std::array<char, 12> flags;
  std::size_t max_workspace_bytes;
};

struct HeuristicResult {
  Algorithm algorithm;
  std::size_t workspace_bytes;
  Status status;
  float waves;
  std::array<int, 4> reserved;
};
static_assert(sizeof(HeuristicResult) == 56);

namespace {

constexpr blas::FrontEnd kFrontEnd{"hipBLASLt", Vendor::amd};

/// What the heuristic offers where hipBLASLt has no kernel and we have one.
constexpr Algorithm kOurAlgorithm{-1, {0, 0, 0, 0, 0, 'G', 'e', 'm', 'm', 's', 'm', 'i'}, 0};

bool is_ours(const Algorithm* algorithm) {
  return algorithm != nullptr && algorithm->solution_index == kOurAlgorithm.solution_index &&
         algorithm->flags == kOurAlgorithm.flags;
}

template <auto kSelf, class... Arguments>
Status pass_on(const char* name, Arguments... arguments) {
  return blas::call_next<kSelf>({name}, Status::not_initialized, arguments...);
}

struct Descriptors {
  const void *matmul, *a, *b, *c, *d;
};

/// Without its pointers.
blas::OrReason<lt::Matmul> read_matmul(const void* handle, const Descriptors& of) {
  static const bool checks_numerics = environment_variable("HIPBLASLT_CHECK_NUMERICS").value_or("0") != "0";
  if (checks_numerics) return blas::Decline("HIPBLASLT_CHECK_NUMERICS is set");
  const std::optional<lt::Descriptor> descriptor = descriptors().find(of.matmul);
  const std::array matrices{layouts().find(of.a), layouts().find(of.b), layouts().find(of.c), layouts().find(of.d)};
  if (handle == nullptr || !descriptor || !matrices[0] || !matrices[1] || !matrices[2] || !matrices[3]) {
    return blas::Decline("the handle or a descriptor is null, or was made where we could not see it");
  }
  return lt::Matmul{.descriptor = *descriptor,
                    .a = {nullptr, *matrices[0]},
                    .b = {nullptr, *matrices[1]},
                    .c = {nullptr, *matrices[2]},
                    .d = {nullptr, *matrices[3]}};
}

/// For some pointers and scalars that the heuristic is not shown.
bool could_serve(const void* handle, const Descriptors& of) noexcept try {
  blas::OrReason<lt::Matmul> matmul = read_matmul(handle, of);
  if (!matmul) return false;
  alignas(kBestAlignment) static constexpr std::array<double, 2> kZero{};
  matmul->alpha = matmul->beta = matmul->a.pointer = matmul->b.pointer = kZero.data();
  matmul->c.pointer = matmul->d.pointer = kZero.data();
  matmul->descriptor.bias = blas::address_of(kZero.data());
  matmul->descriptor.aux = &kZero[1];
  const blas::OrReason<blas::Gemm> gemm = lt::describe(*matmul, lt::kAmd);
  const blas::OrReason<blas::Gpu*> gpu = kFrontEnd.gpu();
  return gemm && gpu && (*gpu)->can_run(*gemm);
} catch (const std::exception& error) {
  blas::report_forwarding(error.what());
  return false;
}

}  // namespace

#define GEMMSMITH_EXPORT extern "C" [[gnu::visibility("default")]] Status

GEMMSMITH_EXPORT hipblasLtMatrixLayoutCreate(void** layout, int type, std::int64_t rows, std::int64_t columns,
                                             std::int64_t ld) {
  const Status status = pass_on<hipblasLtMatrixLayoutCreate>(__func__, layout, type, rows, columns, ld);
  if (status == Status::success) layouts().set(*layout, {.type = type, .rows = rows, .columns = columns, .ld = ld});
  return status;
}

GEMMSMITH_EXPORT hipblasLtMatrixLayoutSetAttribute(void* layout, int number, const void* value, std::size_t size) {
  const Status status = pass_on<hipblasLtMatrixLayoutSetAttribute>(__func__, layout, number, value, size);
  if (status == Status::success) layouts().update(layout, [&](auto& own) { set_attribute(own, number, value, size); });
  return status;
}

GEMMSMITH_EXPORT hipblasLtMatrixLayoutDestroy(void* layout) {
  layouts().erase(layout);
  return pass_on<hipblasLtMatrixLayoutDestroy>(__func__, layout);
}

GEMMSMITH_EXPORT hipblasLtMatmulDescCreate(void** descriptor, int compute_type, int scale_type) {
  const Status status = pass_on<hipblasLtMatmulDescCreate>(__func__, descriptor, compute_type, scale_type);
  const int as_stored = lt::kAmd.no_transpose;
  if (status == Status::success) descriptors().set(*descriptor, {compute_type, scale_type, as_stored, as_stored});
  return status;
}

GEMMSMITH_EXPORT hipblasLtMatmulDescSetAttribute(void* descriptor, int number, const void* value, std::size_t size) {
  const Status status = pass_on<hipblasLtMatmulDescSetAttribute>(__func__, descriptor, number, value, size);
  if (status != Status::success) return status;
  descriptors().update(descriptor, [&](auto& own) { set_attribute(own, number, value, size); });
  return status;
}

GEMMSMITH_EXPORT hipblasLtMatmulDescDestroy(void* descriptor) {
  descriptors().erase(descriptor);
  return pass_on<hipblasLtMatmulDescDestroy>(__func__, descriptor);
}

// hipblaslt_ext::copyMatmul
#define GEMMSMITH_COPY_MATMUL "_ZN13hipblaslt_ext10copyMatmulEP27hipblasLtMatmulDescOpaque_tS1_"
GEMMSMITH_EXPORT copy_matmul(void* from, void* to) __asm__(GEMMSMITH_COPY_MATMUL);
GEMMSMITH_EXPORT copy_matmul(void* from, void* to) {
  const Status status = pass_on<copy_matmul>(GEMMSMITH_COPY_MATMUL, from, to);
  if (status != Status::success) return status;
  const std::optional<lt::Descriptor> source = descriptors().find(from);
  descriptors().erase(to);
  if (source) descriptors().set(to, *source);
  return status;
}

GEMMSMITH_EXPORT hipblasLtMatmulAlgoGetHeuristic(void* handle, void* descriptor, void* a, void* b, void* c, void* d,
                                                 void* preference, int wanted, HeuristicResult* results, int* found) {
  const Status status = pass_on<hipblasLtMatmulAlgoGetHeuristic>(__func__, handle, descriptor, a, b, c, d, preference,
                                                                 wanted, results, found);
  const bool is_valid = preference != nullptr && wanted > 0 && results != nullptr && found != nullptr;
  if (!is_valid || (status == Status::success && *found > 0) || !could_serve(handle, {descriptor, a, b, c, d})) {
    return status;
  }
  results[0] = {kOurAlgorithm, 0, Status::success, 1};
  *found = 1;
  return Status::success;
}

GEMMSMITH_EXPORT hipblasLtMatmul(void* handle, void* descriptor, const void* alpha, const void* a, void* layout_a,
                                 const void* b, void* layout_b, const void* beta, const void* c, void* layout_c,
                                 void* d, void* layout_d, const Algorithm* algorithm, void* workspace,
                                 std::size_t workspace_bytes, Stream stream) {
  const blas::Verdict verdict = kFrontEnd.offer([&]() -> blas::OrReason<blas::Gemm> {
    const blas::OrReason<lt::Matmul> of = read_matmul(handle, {descriptor, layout_a, layout_b, layout_c, layout_d});
    if (!of) return blas::Decline(of.error());
    // hipBLASLt refuses these even where it would not read them.
    if (c == nullptr || (workspace == nullptr && workspace_bytes != 0))
      return blas::Decline("C or the workspace is null");
    return lt::describe({of->descriptor,
                         alpha,
                         {a, of->a.layout},
                         {b, of->b.layout},
                         beta,
                         {c, of->c.layout},
                         {d, of->d.layout},
                         {blas::address_of(workspace), workspace_bytes},
                         stream},
                        lt::kAmd);
  });
  if (verdict != blas::Verdict::declined) {
    return verdict == blas::Verdict::served ? Status::success : Status::execution_failed;
  }
  return pass_on<hipblasLtMatmul>(__func__, handle, descriptor, alpha, a, layout_a, b, layout_b, beta, c, layout_c, d,
                                  layout_d, is_ours(algorithm) ? nullptr : algorithm, workspace, workspace_bytes,
                                  stream);
}

}  // namespace gemmsmith::hipblaslt
