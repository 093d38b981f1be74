#include "logic/gemm/matrix_sums.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/roles.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kSumHelper = "sum_matrix";
constexpr int kThreadBits = log2_of(kSumThreads);
constexpr int kWideAlignment = 16;
/// Neighbouring threads read at least this much of a column, which is what memory delivers at once.
constexpr int kLeastRunBytes = 64;
/// With fewer, a thread has too few loads in flight.
constexpr int kLeastAddendsPerThread = 4;

Role summed_role(BiasGradient gradient) {
  return gradient == BiasGradient::a ? Role::a : gradient == BiasGradient::b ? Role::b : Role::d;
}

/// Whether each sum runs down a column of the matrix as it is stored.
bool sums_columns(const Problem& problem) {
  const BiasGradient gradient = problem.epilogue.bias_gradient;
  return gradient == BiasGradient::a ? problem.type.trans_a : gradient == BiasGradient::b && !problem.type.trans_b;
}

/// The most bits of a thread's index that are worth spending on so many addends.
int useful_bits(std::int64_t addends) {
  return std::min(static_cast<int>(std::bit_width(as_word(addends / (2 * kLeastAddendsPerThread)))), kThreadBits);
}

/// Neighbouring threads take neighbouring addends.
void share_columns(SumArguments& arguments) {
  const int bits = useful_bits(arguments.addends);
  arguments.addend_bits = {0, as_word(bits)};
  arguments.output_bits = {as_word(bits), as_word(kThreadBits - bits)};
}

/// Neighbouring threads take neighbouring outputs: as many as still leave most units a workgroup.
void share_rows(SumArguments& arguments, int chunk_bytes, const Hardware& hardware) {
  const std::uint32_t per_unit = arguments.outputs / as_word(ceil_div(3 * hardware.compute_units, 4));
  const int bits =
      std::clamp(std::max({static_cast<int>(std::bit_width(per_unit)) - 1, log2_of(kLeastRunBytes / chunk_bytes),
                           kThreadBits - useful_bits(arguments.addends)}),
                 0, kThreadBits);
  arguments.output_bits = {0, as_word(bits)};
  arguments.addend_bits = {as_word(bits), as_word(kThreadBits - bits)};
}

void launch_sum(const Kernel& kernel, SumArguments arguments, LaunchSink& sink) {
  sink.launch({.entry_point = kernel.helper(kSumHelper),
               .workgroups = ceil_div(arguments.outputs, 1U << arguments.output_bits.count),
               .threads = kSumThreads,
               .arguments = std::as_writable_bytes(std::span(&arguments, 1)),
               .dynamic_lds_bytes = arguments.addend_bits.count == 0 ? 0 : as_word(kSumLdsBytes),
               .overlaps_previous = true});
}

}  // namespace

const std::string& sum_helper_name() {
  static const std::string name = helper_name(kSumHelper, {});
  return name;
}

void add_sum_helper(Kernel& kernel) {
  const Features features = kernel.declares.features;
  if (features.has(Feature::bias_gradient) || features.has(Feature::amax)) kernel.helpers.push_back(sum_helper_name());
}

void launch_amax_reset(const Kernel& kernel, const Operands& operands, LaunchSink& sink) {
  launch_sum(kernel,
             {.target = operands.amax,
              .outputs = 1,
              .output_bits = {0, kThreadBits},
              .source_type = as_word(DataType::f32),
              .target_type = as_word(DataType::f32)},
             sink);
}

void launch_bias_gradient(const Kernel& kernel, const Problem& problem, const Operands& operands,
                          const Hardware& hardware, LaunchSink& sink) {
  const Epilogue& epilogue = problem.epilogue;
  const MatrixOperand matrix = matrix_operand(problem, summed_role(epilogue.bias_gradient));
  const bool is_wide =
      column_alignment(matrix.layout, matrix.type, 1) >= kWideAlignment && matrix.rows % kSumChunk == 0;
  const int chunk = is_wide ? kSumChunk : 1;
  const bool has_type_of_d = epilogue.bias_gradient_type == GradientType::output_type;
  SumArguments arguments{.source = operands.*info(matrix.role).address,
                         .target = operands.bias_gradient,
                         .output_step = as_word(chunk),
                         .addend_step = as_word(matrix.layout.ld),
                         .outputs = as_word(matrix.rows / chunk),
                         .addends = as_word(matrix.columns),
                         .source_type = as_word(matrix.type == DataType::xf32 ? DataType::f32 : matrix.type),
                         .target_type = as_word(has_type_of_d ? problem.type.types.d : DataType::f32),
                         .is_wide = as_word(is_wide),
                         .is_of_input = as_word(matrix.role != Role::d)};
  if (sums_columns(problem)) {
    std::swap(arguments.outputs, arguments.addends);
    std::swap(arguments.output_step, arguments.addend_step);
    share_columns(arguments);
  } else {
    arguments.has_wide_outputs = arguments.is_wide;
    share_rows(arguments, chunk * size_of(matrix.type), hardware);
  }
  if (arguments.outputs != 0) launch_sum(kernel, arguments, sink);
}

double seconds_of_sums(const Problem& problem, const Hardware& hardware) {
  // As measured on an H100.
  constexpr double kResetSeconds = 1e-6;
  constexpr double kLaunchSeconds = 3e-6;
  constexpr double kMemoryEfficiency = 0.85;
  const double reset = problem.epilogue.amax ? kResetSeconds : 0;
  if (problem.epilogue.bias_gradient == BiasGradient::none) return reset;
  const MatrixOperand matrix = matrix_operand(problem, summed_role(problem.epilogue.bias_gradient));
  const double bytes = static_cast<double>(matrix.rows * matrix.columns) * size_of(matrix.type);
  return reset + kLaunchSeconds + bytes / (kMemoryEfficiency * hardware.memory_bytes_per_second);
}

}  // namespace gemmsmith
