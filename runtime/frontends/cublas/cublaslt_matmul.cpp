#include "runtime/frontends/cublas/cublaslt_matmul.hpp"

#include <numeric>

#include "runtime/frontends/cublas/cublas_gemm.hpp"
#include "runtime/frontends/front_end.hpp"
#include "runtime/frontends/interposition.hpp"

namespace gemmsmith::cublas {
namespace {

using lt::Descriptor;
using lt::Layout;

constexpr blas::FrontEnd kCublasLt{"cuBLASLt", Vendor::nvidia};

constexpr lt::Attribute kDescriptorAttributes[] = {
    GEMMSMITH_LT_ATTRIBUTE(0, Descriptor, compute_type),
    GEMMSMITH_LT_ATTRIBUTE(1, Descriptor, scale_type),
    GEMMSMITH_LT_ATTRIBUTE(2, Descriptor, pointer_mode),
    GEMMSMITH_LT_ATTRIBUTE(3, Descriptor, operation_a),
    GEMMSMITH_LT_ATTRIBUTE(4, Descriptor, operation_b),
    GEMMSMITH_LT_ATTRIBUTE(7, Descriptor, epilogue),
    GEMMSMITH_LT_ATTRIBUTE(8, Descriptor, bias),
    GEMMSMITH_LT_ATTRIBUTE(11, Descriptor, aux),
    GEMMSMITH_LT_ATTRIBUTE(12, Descriptor, aux_ld),
    GEMMSMITH_LT_ATTRIBUTE(13, Descriptor, aux_stride),
    GEMMSMITH_LT_ATTRIBUTE(15, Descriptor, multiprocessors),
    GEMMSMITH_LT_ATTRIBUTE(17, Descriptor, scale_a),
    GEMMSMITH_LT_ATTRIBUTE(18, Descriptor, scale_b),
    GEMMSMITH_LT_ATTRIBUTE(19, Descriptor, scale_c),
    GEMMSMITH_LT_ATTRIBUTE(20, Descriptor, scale_d),
    GEMMSMITH_LT_ATTRIBUTE(21, Descriptor, amax_d),
    GEMMSMITH_LT_ATTRIBUTE(22, Descriptor, aux_type),
    GEMMSMITH_LT_ATTRIBUTE(23, Descriptor, scale_aux),
    GEMMSMITH_LT_ATTRIBUTE(24, Descriptor, amax_aux),
    GEMMSMITH_LT_ATTRIBUTE(26, Descriptor, bias_type),
    GEMMSMITH_LT_ATTRIBUTE(31, Descriptor, scale_mode_a),
    GEMMSMITH_LT_ATTRIBUTE(32, Descriptor, scale_mode_b),
    {25},  // fast accumulation, which permits less precision than ours
    {35},  // the mode of aux's scale
};

constexpr lt::Attribute kLayoutAttributes[] = {
    GEMMSMITH_LT_ATTRIBUTE(0, Layout, type),   GEMMSMITH_LT_ATTRIBUTE(1, Layout, order),
    GEMMSMITH_LT_ATTRIBUTE(2, Layout, rows),   GEMMSMITH_LT_ATTRIBUTE(3, Layout, columns),
    GEMMSMITH_LT_ATTRIBUTE(4, Layout, ld),     GEMMSMITH_LT_ATTRIBUTE(5, Layout, batch),
    GEMMSMITH_LT_ATTRIBUTE(6, Layout, stride), GEMMSMITH_LT_ATTRIBUTE(8, Layout, batch_mode),
};

/// `kind` is `MatmulDesc` or `MatrixLayout`. Empty if the library lacks one of its functions.
template <class... Arguments>
std::optional<AttributeReader> make_reader(const std::string& kind, const char* version,
                                           std::span<const lt::Attribute> known, Arguments... arguments) {
  const auto find = [&](const char* verb) {
    return blas::find_next_symbol({("cublasLt" + kind + verb).c_str(), version});
  };
  const auto create = reinterpret_cast<Status (*)(void**, Arguments...)>(find("Create"));
  const auto get = reinterpret_cast<AttributeReader::Getter>(find("GetAttribute"));
  const auto destroy = reinterpret_cast<Status (*)(void*)>(find("Destroy"));
  void* fresh = nullptr;
  if (create == nullptr || get == nullptr || destroy == nullptr || create(&fresh, arguments...) != Status::success) {
    return std::nullopt;
  }
  const std::unique_ptr<void, Status (*)(void*)> owner(fresh, destroy);
  return AttributeReader(get, fresh, known);
}

std::uint64_t hash_words(const Algorithm& algorithm) {
  return std::accumulate(algorithm.begin(), algorithm.end(), std::uint64_t{0}, mix_hash<std::uint64_t>);
}

}  // namespace

CublasLt::CublasLt(const char* version)
    : get_preference_(reinterpret_cast<AttributeReader::Getter>(
          blas::find_next_symbol({"cublasLtMatmulPreferenceGetAttribute", version}))),
      descriptors_(make_reader("MatmulDesc", version, kDescriptorAttributes, kCompute32F, kF32)),
      layouts_(make_reader("MatrixLayout", version, kLayoutAttributes, kF32, std::uint64_t{1}, std::uint64_t{1},
                           std::int64_t{1})) {}

void CublasLt::note_heuristic(const void* preference, std::span<const HeuristicResult> results) {
  constexpr int kReductionMask = 3;
  constexpr std::uint32_t kReduceInComputeType = 2;  // as our kernels do
  std::uint32_t mask = 0;
  std::size_t written = 0;
  if (get_preference_ != nullptr) get_preference_(preference, kReductionMask, &mask, sizeof mask, &written);
  for (const HeuristicResult& result : results) {
    if ((mask & kReduceInComputeType) != 0) {
      free_to_split_.insert(result.algorithm, hash_words(result.algorithm), true);
    } else {
      const std::scoped_lock lock(mutex_);
      forbidden_to_split_.insert(result.algorithm);
    }
  }
}

/// An algorithm that the program put together by hand may have been meant not to split.
bool CublasLt::allows_split_k(const Algorithm* algorithm) {
  if (algorithm == nullptr) return true;
  const std::scoped_lock lock(mutex_);
  return !forbidden_to_split_.contains(*algorithm) && free_to_split_.find(*algorithm, hash_words(*algorithm));
}

bool CublasLt::is_in_cublas(const void* caller) {
  if (const std::optional<bool> known = callers_in_cublas_.find(caller)) return *known;
  const bool is_inside = blas::library_holding(caller).starts_with("libcublas.so");
  callers_in_cublas_.set(caller, is_inside);
  return is_inside;
}

blas::OrReason<blas::Gemm> CublasLt::describe(const LtCall& call) {
  if (!descriptors_ || !layouts_) return blas::Decline("cuBLASLt's descriptors cannot be read");
  for (const void* object :
       {call.handle, call.descriptor, call.a.layout, call.b.layout, call.c.layout, call.d.layout}) {
    if (object == nullptr) return blas::Decline("the handle or a descriptor is null");
  }
  const auto read = [&](const LtOperand& of) { return lt::Operand{of.pointer, layouts_->read<Layout>(of.layout)}; };
  const lt::Operand d = read(call.d);
  const lt::Operand c = call.c.layout == call.d.layout ? lt::Operand{call.c.pointer, d.layout} : read(call.c);
  const lt::Matmul matmul{descriptors_->read<Descriptor>(call.descriptor),
                          call.alpha,
                          read(call.a),
                          read(call.b),
                          call.beta,
                          c,
                          d,
                          call.workspace,
                          call.stream};
  return lt::describe(matmul, lt::kNvidia).map([&](blas::Gemm gemm) {
    gemm.allows_split_k = allows_split_k(call.algorithm);
    return within_limits(gemm);
  });
}

std::optional<Status> CublasLt::serve(const LtCall& call) noexcept {
  // cuBLAS fills in the descriptors of its own calls directly, with settings that no attribute shows.
  if (is_in_cublas(call.caller)) return std::nullopt;
  return status_of(kCublasLt.offer([&] { return describe(call); }));
}

}  // namespace gemmsmith::cublas
