#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "emulator/code_object.hpp"
#include "emulator/fault.hpp"

namespace gemmsmith::emu {

/// The rules that a kernel can break and still give the right result on hardware, by luck or by a behaviour that the
/// vendor does not promise.
enum class Rule : uint8_t { code, descriptor, scalar_offset, wait, lds_race, lds_address, overrun, undefined_value };

/// What happens when a kernel breaks one. Safe to use from many threads.
class Enforcement {
 public:
  enum class Policy : uint8_t {
    stop,    ///< It is a Fault.
    warn,    ///< The first breach of each rule goes to standard error, and the kernel runs on.
    ignore,  ///< For the timing model, which judges only speed.
  };

  Enforcement(std::string_view kernel, Policy policy) : kernel_(kernel), policy_(policy) {}

  /// `warn` for kernels that are named as AMD's libraries name theirs or come from its compiler, and `stop` for all
  /// others. GEMMSMITH_EMU_RULES may choose one of the two for every kernel.
  static Policy policy_for(std::string_view kernel, const Metadata& metadata);

  bool stops() const { return policy_ == Policy::stop; }

  /// Returns if the kernel is to run on.
  template <Fault::Kind kKind = Fault::Kind::broken_rule, typename... Args>
  [[gnu::cold, gnu::noinline]] void breach(Rule rule, fmt::format_string<const Args&...> cause,
                                           const Args&... args) const {
    if (stops()) fail<kKind, Args...>(cause, args...);
    if (wants_to_hear(rule)) warn(rule, fmt::format(cause, args...));
  }

  /// False where a breach would change nothing, so that its report need not be prepared.
  bool wants_to_hear(Rule rule) const {
    return policy_ != Policy::ignore && (warned_.load(std::memory_order_relaxed) & bit(rule)) == 0;
  }

 private:
  static uint32_t bit(Rule rule) { return 1U << static_cast<int>(rule); }
  void warn(Rule rule, const std::string& cause) const;

  std::string kernel_;
  Policy policy_;
  mutable std::atomic<uint32_t> warned_ = 0;
};

}  // namespace gemmsmith::emu
