#include "runtime/frontends/netlib/host_gemm.hpp"

#include <unistd.h>

#include <charconv>
#include <complex>
#include <cstring>
#include <vector>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/types/host_scalar.hpp"
#include "runtime/frontends/interposition.hpp"
#include "runtime/library/catalog.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::blas {
namespace {

constexpr double kDefaultMinFlops = 1e9;
constexpr std::size_t kMaxWorkspaceBytes = std::size_t{256} << 20;
constexpr std::size_t kMaxKeptBytes = std::size_t{1} << 30;

double read_min_flops() {
  const std::optional<std::string> text = environment_variable("GEMMSMITH_BLAS_MIN_FLOPS");
  if (!text) return kDefaultMinFlops;
  double flops = -1;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, flops).ptr == end && flops >= 0) return flops;
  std::fputs(fmt::format("gemmsmith: ignoring GEMMSMITH_BLAS_MIN_FLOPS: '{}' is not a count\n", *text).c_str(), stderr);
  return kDefaultMinFlops;
}

/// A host matrix and its packed copy on the device. Whatever lies between its columns is another's: never touched.
class MirroredMatrix {
 public:
  MirroredMatrix(DataType type, std::int64_t rows, std::int64_t columns, int host_ld)
      : column_bytes_(static_cast<std::size_t>(rows * size_of(type))),
        columns_(static_cast<std::size_t>(columns)),
        host_step_(static_cast<std::size_t>(host_ld) * static_cast<std::size_t>(size_of(type))) {}

  std::size_t bytes() const { return column_bytes_ * columns_; }

  void upload(Device& device, DeviceAddress to, const void* from) const {
    if (is_packed()) return device.upload(to, from, bytes());
    std::vector<std::byte> packed(bytes());
    copy_columns(packed.data(), column_bytes_, static_cast<const std::byte*>(from), host_step_);
    device.upload(to, packed.data(), bytes());
  }

  void download(Device& device, void* to, DeviceAddress from) const {
    if (is_packed()) return device.download(to, from, bytes());
    std::vector<std::byte> packed(bytes());
    device.download(packed.data(), from, bytes());
    copy_columns(static_cast<std::byte*>(to), host_step_, packed.data(), column_bytes_);
  }

 private:
  bool is_packed() const { return host_step_ == column_bytes_ || columns_ == 1; }

  void copy_columns(std::byte* to, std::size_t to_step, const std::byte* from, std::size_t from_step) const {
    for (std::size_t column = 0; column < columns_; ++column) {
      std::memcpy(to + column * to_step, from + column * from_step, column_bytes_);
    }
  }

  std::size_t column_bytes_, columns_, host_step_;
};

/// The process's device, and the memory of its last call, which saves the next an allocation.
class Accelerator {
 public:
  explicit Accelerator(const std::string& device)
      : catalog_(open_device(device), default_library_folder()), reset_watch_(catalog_.device()) {}

  /// Our kernels and memory survive neither a fork nor a reset of the device.
  bool is_intact() const { return getpid() == process_ && !reset_watch_.was_reset(); }

  void compute(const HostGemm& call, const Problem& problem) {
    Operands operands;
    operands.alpha = read_host_scalar("alpha", call.type, call.alpha, call.type);
    operands.beta = read_host_scalar("beta", call.type, call.beta, call.type);
    const bool multiplies = problem.k != 0 && !operands.alpha.is_known_zero();
    const bool keeps_c = !multiplies && operands.beta.real == 1 && operands.beta.imaginary == 0;
    if (problem.m == 0 || problem.n == 0 || keeps_c) return catalog_.log().append({}, problem, operands);

    const MirroredMatrix a(call.type, problem.rows_a(), multiplies ? problem.columns_a() : 0, call.lda);
    const MirroredMatrix b(call.type, problem.rows_b(), multiplies ? problem.columns_b() : 0, call.ldb);
    const MirroredMatrix c(call.type, problem.m, problem.n, call.ldc);
    const Choice choice = catalog_.select(problem, kMaxWorkspaceBytes);
    const auto room = [](const MirroredMatrix& matrix) { return round_up(matrix.bytes(), kBestAlignment); };
    DeviceBuffer memory = take_memory(room(a) + room(b) + room(c) + choice.workspace_bytes);
    operands.a = memory.address();
    operands.b = operands.a + room(a);
    operands.c = operands.d = operands.b + room(b);
    operands.workspace = operands.d + room(c);

    Device& device = catalog_.device();
    if (multiplies) {
      a.upload(device, operands.a, call.a);
      b.upload(device, operands.b, call.b);
    }
    if (!operands.beta.is_known_zero()) c.upload(device, operands.c, call.c);
    catalog_.run(choice.solution, problem, operands, nullptr);
    device.synchronize();  // a fault must show before C is touched
    c.download(device, call.c, operands.d);
    keep_memory(std::move(memory));
  }

 private:
  DeviceBuffer take_memory(std::size_t bytes) {
    {
      const std::scoped_lock lock(mutex_);
      DeviceBuffer spare = std::move(spare_);
      if (spare.bytes() >= bytes) return spare;
    }
    return {catalog_.device(), bytes};
  }

  void keep_memory(DeviceBuffer memory) {
    const std::scoped_lock lock(mutex_);
    if (memory.bytes() > spare_.bytes() && memory.bytes() <= kMaxKeptBytes) spare_ = std::move(memory);
  }

  Catalog catalog_;
  ResetWatch reset_watch_;
  pid_t process_ = getpid();
  std::mutex mutex_;
  DeviceBuffer spare_;
};

/// Never destroyed: at exit, the driver may already be gone.
Accelerator* open_accelerator() try {
  const std::string device = default_device_id();
  if (!device.empty()) return new Accelerator(device);
  report_forwarding("there is no supported GPU");
  return nullptr;
} catch (const std::exception& error) {
  report_forwarding(error.what());
  return nullptr;
}

template <class T>
T element_of(const void* matrix, int ld, char trans, std::int64_t row, std::int64_t column) {
  const T value = static_cast<const T*>(matrix)[trans == 'N' ? row + column * ld : column + row * ld];
  if constexpr (!std::is_floating_point_v<T>) {
    if (trans == 'C') return std::conj(value);
  }
  return value;
}

template <class T>
void loop_gemm(const HostGemm& call) {
  const T alpha = *static_cast<const T*>(call.alpha);
  const T beta = *static_cast<const T*>(call.beta);
  const int depth = alpha == T{} ? 0 : call.k;
  for (std::int64_t column = 0; column < call.n; ++column) {
    for (std::int64_t row = 0; row < call.m; ++row) {
      T sum{};
      for (std::int64_t step = 0; step < depth; ++step) {
        sum += element_of<T>(call.a, call.lda, call.trans_a, row, step) *
               element_of<T>(call.b, call.ldb, call.trans_b, step, column);
      }
      T& result = static_cast<T*>(call.c)[row + column * call.ldc];
      result = (depth == 0 ? T{} : alpha * sum) + (beta == T{} ? T{} : beta * result);
    }
  }
}

}  // namespace

bool compute_on_device(const HostGemm& call, bool has_next_blas) noexcept try {
  static const double min_flops = read_min_flops();
  const ProblemType type{{call.type, call.type, call.type}, call.trans_a != 'N', call.trans_b != 'N'};
  Problem problem = packed_problem(type, call.m, call.n, call.k);
  if (problem.flops() < min_flops && has_next_blas) return false;

  static Accelerator* const accelerator = open_accelerator();
  if (accelerator == nullptr || !accelerator->is_intact()) return false;
  problem.conjugate_a = is_complex(call.type) && call.trans_a == 'C';
  problem.conjugate_b = is_complex(call.type) && call.trans_b == 'C';
  check(problem);
  accelerator->compute(call, problem);
  return true;
} catch (const std::exception& error) {
  report_forwarding(error.what());
  return false;
}

void compute_with_loops(const HostGemm& call) {
  switch (call.type) {
    case DataType::f32: return loop_gemm<float>(call);
    case DataType::f64: return loop_gemm<double>(call);
    case DataType::c32: return loop_gemm<std::complex<float>>(call);
    default: return loop_gemm<std::complex<double>>(call);
  }
}

void log_refusal(std::string_view routine, int argument) noexcept try {
  CallLog({}).append_comment(fmt::format("{} refused argument {}", routine, argument));
} catch (const std::exception& error) {
  report_forwarding(error.what());
}

}  // namespace gemmsmith::blas
