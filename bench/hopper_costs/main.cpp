// Measures kernels on a Hopper GPU, and fits the cost model's constants to such timings anywhere.

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <set>
#include <thread>

#include "bench/cublaslt/workload.hpp"
#include "bench/hopper_costs/fit.hpp"
#include "bench/hopper_costs/training.hpp"
#include "logic/base/error.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/measure/stopwatch.hpp"

namespace gemmsmith::bench {
namespace {

constexpr std::string_view kUsage =
    R"(usage: bench_hopper_costs measure WORKLOAD.csv TYPES plain|beta|bias|gelu|scales|blocks > TIMINGS
       bench_hopper_costs fit TIMINGS
       bench_hopper_costs fit-quantised TIMINGS TERABYTES_PER_SECOND
       bench_hopper_costs train TIMINGS OTHER_TIMINGS > correction_weights.def)";

/// The library's wgmma and streaming solutions that the model likes best, with each kernel's splits up to twice its
/// favourite.
std::vector<Survey::Timing> shortlist(const Selector& selector, const Problem& problem) {
  constexpr std::size_t kMost = 40;
  std::vector<Survey::Timing> timings;
  for (const Choice& choice : selector.explain(problem).ranked) {
    const Kernel& kernel = *choice.solution.kernel;
    const hopper::KernelFamily family = std::get<hopper::Traits>(kernel.traits).family;
    const bool is_plain_wgmma = family == hopper::KernelFamily::wgmma && !is_extended(kernel.declares.features);
    if (choice.tuned != nullptr || (!is_plain_wgmma && family != hopper::KernelFamily::streaming)) continue;
    const int favourite = choice.solution.options.split_k;
    for (const int split_k : std::set{1, 2, 3, 4, 6, 8, favourite, 2 * favourite}) {
      const Solution solution{&kernel, {.split_k = split_k}};
      if (!selector.fits(solution, problem) ||
          (family == hopper::KernelFamily::streaming && split_k > 1 && split_k != favourite))
        continue;
      timings.push_back({kernel, split_k, selector.planner().predict_seconds(solution, problem, selector.hardware())});
    }
  }
  std::ranges::stable_sort(timings, {}, &Survey::Timing::seconds);
  timings.resize(std::min(timings.size(), kMost));
  return timings;
}

void measure(const std::filesystem::path& workload, const GemmTypes& types, std::string_view terms) {
  constexpr double kSampleSeconds = 0.4e-3;
  const std::vector<WorkloadRow> rows = read_workload(workload, types);
  const Library library(open_device("cuda:0"), default_library_folder());
  Stopwatch stopwatch(library.device());
  fmt::print("# Measured by bench_hopper_costs on an {}, whose memory has {:.2f} TB/s.\n", library.device().info().name,
             1e-12 * library.selector().hardware().memory_bytes_per_second);
  for (const WorkloadRow& row : rows) {
    const Problem problem = surveyed_problem(row.problem, terms);
    Survey survey{problem, shortlist(library.selector(), problem)};
    if (survey.timings.empty()) continue;
    const int launches = std::clamp(launches_to_fill(kSampleSeconds, survey.timings[0].seconds), 2, 30);
    for (auto& [kernel, split_k, seconds] : survey.timings) {
      const Solution solution{&kernel, {.split_k = split_k}};
      stopwatch.time(library, solution, problem, 1);
      seconds = stopwatch.time(library, solution, problem, launches);
      // Without a rest the chip reaches its power limit, and its clock swings by more than kernels differ.
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds * launches));
    }
    fmt::print("{}\n", to_string(survey));
  }
}

/// `Costs` has nothing but doubles, and `predict` takes a survey and such costs.
template <class Costs>
void fit(const std::vector<Survey>& surveys, std::string_view name, const auto& predict) {
  using Members = std::array<double, sizeof(Costs) / sizeof(double)>;
  const Model model = [&](const Survey& survey, const Constants& constants) {
    Members members{};
    std::ranges::copy(constants, members.begin());
    return predict(survey, std::bit_cast<Costs>(members));
  };
  const auto loss = [&](const Constants& constants) {
    return 100 * selection_loss(surveys, [&](const Survey& survey) { return model(survey, constants); });
  };
  const auto members = std::bit_cast<Members>(Costs{});
  const Constants now(members.begin(), members.end()), fitted = fit_constants(surveys, model, now);
  fmt::print("On these {} problems, the formula alone loses {:.1f}% now, and {:.1f}% with these members of {}:\n",
             surveys.size(), loss(now), loss(fitted), name);
  for (const double value : fitted) fmt::print("{:.3g}\n", value);
}

void fit_dense(const std::vector<Survey>& surveys) {
  fit<hopper::WgmmaCosts>(surveys, "WgmmaCosts",
                          [](const Survey& survey, const auto& costs) { return survey.predict(costs); });
}

void fit_quantised(const std::vector<Survey>& surveys, double terabytes_per_second) {
  Hardware hardware = hardware_for("sm_90a");
  hardware.memory_bytes_per_second = 1e12 * terabytes_per_second;
  fit<QuantisedCosts>(surveys, "BlockScaleCosts and StreamingCosts",
                      [&](const Survey& survey, const auto& costs) { return survey.predict(costs, hardware); });
}

void train(const std::vector<Survey>& surveys, const std::vector<Survey>& others) {
  const hopper::Correction correction = train_correction(surveys, {});
  fmt::print("{}", to_source(correction));
  for (const auto& [title, problems] : {std::pair{"taught", &surveys}, {"other", &others}}) {
    fmt::print(stderr,
               "On the {} {} problems, selection loses {:.2f}% by the formula, and {:.2f}% with its correction.\n",
               problems->size(), title, 100 * selection_loss(*problems, {}, {}),
               100 * selection_loss(*problems, {}, correction));
  }
}

}  // namespace
}  // namespace gemmsmith::bench

int main(int argc, char** argv) try {
  using namespace gemmsmith;
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments.size() == 4 && arguments[0] == "measure") {
    bench::measure(arguments[1], parse_gemm_types(arguments[2], Fp8Encoding::ocp), arguments[3]);
  } else if (arguments.size() == 2 && arguments[0] == "fit") {
    bench::fit_dense(bench::read_surveys(arguments[1]));
  } else if (arguments.size() == 3 && arguments[0] == "fit-quantised") {
    bench::fit_quantised(bench::read_surveys(arguments[1]), std::stod(std::string(arguments[2])));
  } else if (arguments.size() == 3 && arguments[0] == "train") {
    bench::train(bench::read_surveys(arguments[1]), bench::read_surveys(arguments[2]));
  } else {
    throw Error(ErrorKind::bad_input, "{}", bench::kUsage);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
