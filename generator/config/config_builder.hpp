#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "generator/config/config.hpp"
#include "generator/config/words.hpp"

namespace gemmsmith::config {

/// What the meaning of a file depends on.
struct Target {
  const Hardware& hardware;
  std::span<const GemmTypes> all_types;
  CsvMeaning csv;

  Fp8Encoding plain_fp8() const { return hardware.fp8_encoding(); }
  /// Throws if the target is known to have no kernels for them.
  void require(const GemmTypes& types) const;
};

inline constexpr std::string_view kHalfSumsNote =
    "f16 products are summed in f32, although the input asks for f16 sums";

/// Counts something that an input multiplies out, and refuses it past a limit before the work is done.
class Allowance {
 public:
  Allowance(std::string_view what, std::size_t limit) : what_(what), limit_(limit) {}
  /// A double, since products of list lengths overflow integers.
  void spend(double count, const Location& location);

 private:
  std::string_view what_;
  std::size_t limit_;
  double spent_ = 0;
};

/// The lines of a program's output that cannot be tuned. They are counted, and the first few are shown.
class Faults {
 public:
  void add(const Location& location, std::string_view reason);
  std::size_t count() const { return count_; }
  const std::vector<std::string>& first() const { return first_; }

 private:
  std::size_t count_ = 0;
  std::vector<std::string> first_;
};

/// Gathers what a reader finds. Groups with the same type and search become one, as do repeated problems.
class ConfigBuilder {
 public:
  /// Problems and winners of another type than the group's go to a copy of it that has their type.
  void add(ProblemGroup group);
  /// To the group of its type that has no search. Returns whether the problem is new.
  bool add(const WeightedProblem& weighted, const Location& location);
  void note(std::string text);
  Config finish() &&;

 private:
  std::size_t group_like(const ProblemGroup& group);
  bool add_problem(std::size_t group, const WeightedProblem& weighted);

  Config config_;
  /// Indices of groups, by their type and search.
  std::map<std::tuple<ProblemType, bool, std::vector<KernelRequest>, std::vector<int>, std::vector<int>>, std::size_t>
      groups_;
  /// For each group, the indices of its problems by their hash.
  std::vector<std::unordered_multimap<std::size_t, std::size_t>> problems_;
  std::size_t empty_problems_ = 0;
};

/// Drops later repeats, keeping the order.
void remove_repeats(std::vector<KernelRequest>& values);
void remove_repeats(std::vector<int>& values);

}  // namespace gemmsmith::config
