#include "tuner/verify/products.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "logic/types/numeric.hpp"
#include "tuner/verify/parallel.hpp"

namespace gemmsmith::verification {
namespace {

constexpr std::int64_t kPanelDepth = 1024;
/// Below this many multiplications, loading OpenBLAS takes longer than plain loops do.
constexpr std::int64_t kFewProducts = 1 << 20;

using CblasDgemm = void (*)(int order, int trans_a, int trans_b, int m, int n, int k, double alpha, const double* a,
                            int lda, const double* b, int ldb, double beta, double* c, int ldc);

/// Null on a machine without OpenBLAS. Looking in that library alone keeps a preloaded Gemmsmith from judging itself.
CblasDgemm openblas_dgemm() {
  static const auto dgemm = [] {
    void* library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) return CblasDgemm{};
    // The products are small, and OpenBLAS's other threads would spin on the cores that the emulator needs.
    if (void* limit = dlsym(library, "openblas_set_num_threads")) reinterpret_cast<void (*)(int)>(limit)(1);
    return reinterpret_cast<CblasDgemm>(dlsym(library, "cblas_dgemm"));
  }();
  return dgemm;
}

/// sums += sign * a' * b, where each column of a and of b is `depth` elements of a pattern.
void add_product(double sign, const std::vector<double>& a, const std::vector<double>& b, std::int64_t depth,
                 std::vector<double>& sums) {
  const auto m = static_cast<int>(std::ssize(a) / depth);
  const auto n = static_cast<int>(std::ssize(b) / depth);
  const auto k = static_cast<int>(depth);
  const bool is_small = m * n * depth < kFewProducts;
  if (const CblasDgemm dgemm = is_small ? nullptr : openblas_dgemm()) {
    constexpr int kColumnMajor = 102, kAsStored = 111, kTransposed = 112;
    dgemm(kColumnMajor, kTransposed, kAsStored, m, n, k, sign, a.data(), k, b.data(), k, 1, sums.data(), m);
    return;
  }
  const std::int64_t tasks = is_small ? 1 : n;
  parallel_for(tasks, [&](std::int64_t task) {
    for (std::int64_t column = task; column < n; column += tasks) {
      for (std::int64_t row = 0; row < m; ++row) {
        const double* line = &a[row * depth];
        sums[column * m + row] += sign * std::transform_reduce(line, line + depth, &b[column * depth], 0.0);
      }
    }
  });
}

/// The real and imaginary parts of some steps of every pattern. Their squares are added to `squares`.
std::vector<std::vector<double>> load_panels(const Lines& lines, std::int64_t first, std::int64_t depth,
                                             std::vector<double>& squares) {
  std::vector<std::vector<double>> panels;
  for (int part = 0; part < parts_of(lines.type()); ++part) {
    const std::vector<double>& panel = panels.emplace_back(lines.panel(first, depth, part));
    for (std::size_t pattern = 0; pattern < squares.size(); ++pattern) {
      const double* line = &panel[pattern * depth];
      squares[pattern] += std::transform_reduce(line, line + depth, line, 0.0);
    }
  }
  return panels;
}

}  // namespace

Products::Products(const Lines& a, bool conjugate_a, const Lines& b, bool conjugate_b, GroupRange steps)
    : real(a.pattern_count() * b.pattern_count()),
      imaginary(is_complex(a.type()) ? real.size() : 0),
      length_a(a.pattern_count()),
      length_b(b.pattern_count()) {
  const double sign_a = conjugate_a ? -1 : 1;
  const double sign_b = conjugate_b ? -1 : 1;
  for (std::int64_t first = steps.begin; first < steps.end && !real.empty(); first += kPanelDepth) {
    const std::int64_t count = std::min(kPanelDepth, steps.end - first);
    const auto parts_a = load_panels(a, first, count, length_a);
    const auto parts_b = load_panels(b, first, count, length_b);
    add_product(1, parts_a[0], parts_b[0], count, real);
    if (imaginary.empty()) continue;
    add_product(-sign_a * sign_b, parts_a[1], parts_b[1], count, real);
    add_product(sign_a, parts_a[1], parts_b[0], count, imaginary);
    add_product(sign_b, parts_a[0], parts_b[1], count, imaginary);
  }
  for (double& length : length_a) length = std::sqrt(length);
  for (double& length : length_b) length = std::sqrt(length);
}

}  // namespace gemmsmith::verification
