#include "bench/hopper_costs/timings.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "bench/cublaslt/terms.hpp"
#include "generator/nvidia/backend.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith::bench {
namespace {

constexpr std::string_view kBlockTerms = "blocks";

Survey::Timing parse_timing(std::string text, const Problem& problem) {
  const bool realigns = text.starts_with('u');
  const bool swapped = text.starts_with('s');
  text.erase(0, realigns || swapped ? 1 : 0);
  std::ranges::replace_if(text, [](char letter) { return letter == 'x' || letter == '/' || letter == '='; }, ' ');
  Tile tile;
  Grid cluster;
  int stages = 0, split_k = 0;
  double microseconds = 0;
  std::istringstream(text) >> tile.m >> tile.n >> tile.k >> stages >> cluster.m >> cluster.n >> split_k >> microseconds;
  const Planned<Kernel> kernel = ptx::make_backend(hardware_for("sm_90a"))
                                     ->plan({.type = problem.type,
                                             .tile = tile,
                                             .stages = stages,
                                             .cluster = cluster,
                                             .aligned = !realigns,
                                             .swapped = swapped,
                                             .features = features_needed(problem) & kBlockFeatures});
  if (!kernel || split_k < 1 || microseconds <= 0) throw Error(ErrorKind::bad_input, "'{}' is no timing", text);
  return {*kernel, split_k, microseconds * 1e-6};
}

Survey parse_survey(const std::string& line) {
  std::istringstream words(line);
  std::string types, trans, terms;
  std::int64_t m = 0, n = 0, k = 0, batch = 0;
  words >> types >> trans >> m >> n >> k >> batch >> terms;
  const ProblemType type{parse_gemm_types(types, Fp8Encoding::ocp), trans.starts_with('T'), trans.ends_with('T')};
  Survey survey{surveyed_problem(packed_problem(type, m, n, k, batch), terms)};
  check(survey.problem);
  for (std::string word; words >> word;) survey.timings.push_back(parse_timing(word, survey.problem));
  if (survey.timings.empty()) throw Error(ErrorKind::bad_input, "'{}' has no timings", line);
  return survey;
}

}  // namespace

Problem surveyed_problem(const Problem& packed, std::string_view terms) {
  if (terms != kBlockTerms) return with_terms(packed, terms);
  const DataType weights = packed.type.types.a;
  Problem problem = with_usual_scales(packed, {weights == DataType::e2m1 ? Feature::mx_scales : Feature::block_scales});
  problem.epilogue.zero_a = weights == DataType::i4;
  return problem;
}

double Survey::best_seconds() const { return std::ranges::min_element(timings, {}, &Timing::seconds)->seconds; }

std::vector<double> Survey::predict(const hopper::WgmmaCosts& costs) const {
  const Hardware& hardware = hardware_for("sm_90a");
  std::vector<double> seconds;
  seconds.reserve(timings.size());
  for (const Timing& timing : timings) {
    seconds.push_back(hopper::WgmmaModel(timing.kernel, problem, hardware, costs).seconds(timing.split_k));
  }
  return seconds;
}

std::vector<double> Survey::predict(const hopper::WgmmaCosts& costs, const hopper::Correction& correction) const {
  std::vector<double> seconds;
  seconds.reserve(timings.size());
  for (const Timing& timing : timings)
    seconds.push_back(correction.seconds({timing.kernel, problem, hardware_for("sm_90a"), costs}, timing.split_k));
  return seconds;
}

std::vector<double> Survey::predict(const QuantisedCosts& costs, const Hardware& hardware) const {
  const hopper::WgmmaCosts dense;
  std::vector<double> seconds;
  seconds.reserve(timings.size());
  for (const auto& [kernel, split_k, measured] : timings) {
    seconds.push_back(std::get<hopper::Traits>(kernel.traits).family == hopper::KernelFamily::streaming
                          ? hopper::streaming_seconds(kernel, problem, split_k, hardware, costs.streaming)
                          : hopper::WgmmaModel(kernel, problem, hardware, dense, costs.wgmma).seconds(split_k));
  }
  return seconds;
}

std::string to_string(const Survey& survey) {
  const Problem& problem = survey.problem;
  std::string line = fmt::format("{} {} {} {} {} {}", to_string(problem.type), problem.m, problem.n, problem.k,
                                 problem.batch, has_block_scales(problem) ? kBlockTerms : terms_of(problem));
  for (const auto& [kernel, split_k, seconds] : survey.timings) {
    const auto& traits = std::get<hopper::Traits>(kernel.traits);
    line += fmt::format(" {}{}x{}x{}/{}/{}x{}/{}={:.4g}",
                        traits.realigns  ? "u"
                        : traits.swapped ? "s"
                                         : "",
                        kernel.tile.m, kernel.tile.n, kernel.tile.k, traits.stages, traits.cluster_m, traits.cluster_n,
                        split_k, seconds * 1e6);
  }
  return line;
}

std::vector<Survey> read_surveys(const std::filesystem::path& file) {
  std::ifstream input(file);
  std::vector<Survey> surveys;
  for (std::string line; std::getline(input, line);) {
    if (!line.empty() && !line.starts_with('#')) surveys.push_back(parse_survey(line));
  }
  if (surveys.empty()) throw Error(ErrorKind::bad_input, "there are no timings in {}", file.string());
  return surveys;
}

double selection_loss(const std::vector<Survey>& surveys, const hopper::WgmmaCosts& costs,
                      const hopper::Correction& correction) {
  return selection_loss(surveys, [&](const Survey& survey) { return survey.predict(costs, correction); });
}

double selection_loss(const std::vector<Survey>& surveys, const Prediction& predict) {
  double loss = 0;
  for (const Survey& survey : surveys) {
    const std::vector<double> predicted = predict(survey);
    const auto favourite = static_cast<std::size_t>(std::ranges::min_element(predicted) - predicted.begin());
    loss += survey.timings[favourite].seconds / survey.best_seconds() - 1;
  }
  return loss / static_cast<double>(surveys.size());
}

}  // namespace gemmsmith::bench
