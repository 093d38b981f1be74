#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/config/config.hpp"
#include "tuner/measure/stopwatch.hpp"

namespace gemmsmith {

/// What one library does with a problem.
struct ComparedSide {
  std::optional<Choice> choice;
  /// Why it has no choice, or no time.
  std::string refusal;
  double seconds = 0;
};

struct ComparedProblem {
  Problem problem;
  double calls = 1;
  std::array<ComparedSide, 2> sides;

  /// Of the second library over the first. Nothing unless both have a time.
  std::optional<double> speed_up() const;
};

/// Two libraries as a program would use them: with the shipped kernels for what they lack.
class Comparison {
 public:
  /// A real GPU measures, the emulator's timing model models, and without a device the cost model does.
  Comparison(const std::array<std::filesystem::path, 2>& folders, const std::filesystem::path& shipped_folder,
             const Hardware& hardware, std::shared_ptr<Device> device);

  /// Those that either library has an entry for, once each.
  std::vector<WeightedProblem> tuned_problems() const;
  /// The result points into the libraries.
  ComparedProblem compare(const WeightedProblem& weighted);

 private:
  struct Contender {
    Contender(Table loaded, const Hardware& hardware, const std::shared_ptr<Device>& device);

    Table table;
    Selector selector;
    std::optional<Library> library;
  };
  using Contenders = std::array<const Contender*, 2>;

  const Contender& contender_for(std::size_t side, const Problem& problem) const;
  double modelled(const Contender& contender, const Solution& solution, const Problem& problem) const;
  void measure(const Contenders& contenders, ComparedProblem& row);

  std::shared_ptr<Device> device_;
  std::deque<Contender> contenders_;  // the two, and then the shipped one if there is one
  std::optional<Stopwatch> stopwatch_;
};

}  // namespace gemmsmith
