#pragma once

// Other people's kernels with times from hardware, and how their authors launch them.

#include <filesystem>
#include <string>
#include <vector>

#include "tuner/standalone_launch.hpp"

namespace gemmsmith::bench {

/// A column-major GEMM that somebody timed.
struct TimedLaunch {
  std::string arch;
  std::string kind;  ///< bf16, fp8-block, mxfp4, int8-row, f16 or f32.
  std::filesystem::path code_object;
  int tile_m = 0;
  int tile_n = 0;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  int split_k = 1;
  double seconds = 0;
  /// For a library's kernel, whose launch is recorded and not set up here.
  std::filesystem::path recording;
  Problem problem;
  double weight = 1;  ///< How many rows it stands for, after thinning.

  std::string kernel() const { return code_object.stem().string(); }
  StandaloneLaunch launch() const;
};

/// The rows of CORPUS/amd-times/aiter-times.csv that time one launch of an assembly kernel, which
/// `kernels` has under aiter/hsa.
std::vector<TimedLaunch> aiter_launches(const std::filesystem::path& corpus, const std::filesystem::path& kernels);

/// seb-v's four f32 kernels for gfx1100, which `kernels` has as seb-v/NAME.hsaco.
std::vector<TimedLaunch> seb_v_launches(const std::filesystem::path& kernels);

/// An even sample of the larger unsplit rows of CORPUS/tensile/gfx90a-efficiency.csv.
std::vector<TimedLaunch> rocblas_sample(const std::filesystem::path& corpus);

/// Those of the sample for which rocBLAS still picks the tile that was timed, by the recordings in KERNELS/rocblas.
std::vector<TimedLaunch> rocblas_launches(const std::filesystem::path& corpus, const std::filesystem::path& kernels);

/// At most `most` of each kernel's launches, evenly spread.
std::vector<TimedLaunch> thinned(const std::vector<TimedLaunch>& launches, std::size_t most);

}  // namespace gemmsmith::bench
