#pragma once

#include <mutex>
#include <set>

#include "logic/base/bounded_cache.hpp"
#include "runtime/frontends/address_map.hpp"
#include "runtime/frontends/cublas/attribute_reader.hpp"

namespace gemmsmith::cublas {

using Algorithm = std::array<std::uint64_t, 8>;

struct HeuristicResult {
  Algorithm algorithm;
  std::array<std::uint64_t, 4> rest;
};

struct LtOperand {
  const void* pointer;
  const void* layout;
};

struct LtCall {
  /// The address that the call returns to.
  const void* caller;
  const void* handle;
  const void* descriptor;
  const void* alpha;
  LtOperand a, b;
  const void* beta;
  LtOperand c, d;
  const Algorithm* algorithm;
  Workspace workspace;
  Stream stream;
};

/// One release of cuBLASLt. Handles, descriptors and algorithms stay its own, so that any call can be passed on.
class CublasLt {
 public:
  /// Takes the version of its symbols.
  explicit CublasLt(const char* version);

  /// Only the heuristic is told whether K may be split. So we remember what it was told for each of its results.
  void note_heuristic(const void* preference, std::span<const HeuristicResult> results);
  /// Enqueues the call. Empty if it is one for cuBLASLt itself.
  std::optional<Status> serve(const LtCall& call) noexcept;

 private:
  blas::OrReason<blas::Gemm> describe(const LtCall& call);
  bool allows_split_k(const Algorithm* algorithm);
  bool is_in_cublas(const void* caller);

  AttributeReader::Getter get_preference_;
  std::optional<AttributeReader> descriptors_, layouts_;
  blas::AddressMap<bool> callers_in_cublas_;
  /// Forgetting one of these only costs speed.
  BoundedCache<Algorithm, bool, 256> free_to_split_;
  std::mutex mutex_;
  std::set<Algorithm> forbidden_to_split_;
};

}  // namespace gemmsmith::cublas
