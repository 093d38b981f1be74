#pragma once

#include <string_view>

#include "logic/gemm/kernel.hpp"

namespace gemmsmith {

/// The file that GEMMSMITH_LOG names, if it names one. Threads and processes may share it: lines do not mix.
class CallLog {
 public:
  explicit CallLog(std::string_view arch);
  CallLog(const CallLog&) = delete;
  CallLog& operator=(const CallLog&) = delete;
  ~CallLog();

  /// A call that had nothing to do has no kernel.
  void append(const Solution& solution, const Problem& problem, const Operands& operands) const;
  void append_comment(std::string_view text) const;

 private:
  bool is_open() const { return descriptor_ >= 0; }
  void write_line(std::string_view line) const;

  std::string_view arch_;
  int descriptor_ = -1;
};

}  // namespace gemmsmith
