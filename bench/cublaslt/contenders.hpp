#pragma once

#include <functional>
#include <gemmsmith/gemmsmith.hpp>
#include <memory>
#include <string>
#include <vector>

#include "runtime/devices/device.hpp"

struct cublasLtContext;

namespace gemmsmith::bench {

/// One way to compute a packed problem with the terms of `with_terms`. C is D, and alpha is 1.
struct Contender {
  std::string name;
  std::size_t workspace_bytes = 0;
  /// Takes the operands of its terms, and a workspace of at least `workspace_bytes`.
  std::function<void(const Operands&, Stream)> enqueue;
};

/// Through the public API: the solution that it selects, and then the next best, up to `most` in all.
std::vector<Contender> our_contenders(const api::Context& context, const Problem& problem, std::size_t workspace_limit,
                                      std::size_t most);

class CublasLt {
 public:
  CublasLt();

  /// Its heuristic's picks in order, up to `most`. None if it cannot do the problem.
  std::vector<Contender> contenders(const Problem& problem, std::size_t workspace_limit, std::size_t most) const;
  static std::string version();

 private:
  std::shared_ptr<cublasLtContext> handle_;
};

}  // namespace gemmsmith::bench
