#include "tuner/verify/verify.hpp"

#include <xxhash.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <optional>

#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"
#include "tuner/verify/result_check.hpp"

namespace gemmsmith {

using verification::Column;
using verification::DeviceMatrix;
using verification::MatrixShape;

struct Trial::State {
  State(Device& device, const TestCase& test, std::span<const std::int32_t> groups);

  DeviceAddress upload_values(DataType type, std::span<const double> values);
  Scalar place_scalar(const Scalar& value);
  DeviceAddress place_factor(std::optional<DeviceMatrix>& matrix, const MatrixShape& shape);
  void place_epilogue();
  void place_block_scales();
  bool reads(Role factor) const;
  void write_factor(DeviceMatrix& matrix) const;
  void write_groups(std::span<const std::int32_t> values);
  void write_c(DeviceMatrix& matrix) const;
  /// With no reference, it only checks the outputs' padding and takes their digest.
  Verdict check(const verification::Reference* against) const;

  Device& device;
  TestCase test;
  /// D, and then whatever else is written. They come before the inputs, so that a problem too large for the device
  /// fails before it fills the host.
  std::deque<DeviceMatrix> outputs;
  verification::Inputs inputs;
  std::optional<DeviceMatrix> a, b, c, aux_input;
  std::vector<DeviceBuffer> vectors;
  std::vector<GroupRange> ranges;
  Operands operands;
  std::optional<verification::Reference> reference;  // made on first use
};

namespace {

TestCase checked(const TestCase& test) {
  check(test.problem);
  if (test.in_place && (test.problem.c != test.problem.d || test.problem.epilogue.c_type != CType::output_type)) {
    throw Error(ErrorKind::bad_input, "C and D need equal types and layouts to be one tensor");
  }
  return test;
}

void poison_workspace(Device& device, const DeviceBuffer& workspace) {
  const std::vector<std::byte> poison(std::min(workspace.bytes(), std::size_t{8} << 20), std::byte{0xff});
  for (std::size_t at = 0; at < workspace.bytes(); at += poison.size()) {
    device.upload(workspace.address() + at, poison.data(), std::min(poison.size(), workspace.bytes() - at));
  }
}

std::deque<DeviceMatrix> place_outputs(Device& device, const Problem& problem) {
  const verification::ProblemShapes shapes = verification::shapes_of(problem);
  std::deque<DeviceMatrix> outputs;
  outputs.emplace_back(device, shapes.d);
  if (problem.epilogue.aux) outputs.emplace_back(device, shapes.aux);
  for (const auto& [role, type, elements] : epilogue_operands(problem)) {
    if (info(role).direction == Direction::written)
      outputs.emplace_back(device, MatrixShape{role, type, elements, 1, 1, {elements}});
  }
  for (const DeviceMatrix& output : outputs) {
    if (!output.overlaps()) continue;
    throw Error(ErrorKind::bad_input, "the matrices of {} overlap, so the result is not defined",
                name(output.shape().role));
  }
  return outputs;
}

/// `contents` is null if the matrix was left poisoned.
std::string check_unchanged(const DeviceMatrix& input, const verification::Addend* contents) {
  return input.check([&](const Column& column, std::span<const std::byte> found) -> std::string {
    std::vector<std::byte> written(found.size(), verification::poison_byte(input.shape().type));
    if (contents != nullptr) contents->fill(column.offset, written);
    if (std::ranges::equal(found, written)) return {};
    return fmt::format("column {} of matrix {} of {} was written", column.index, column.matrix,
                       name(input.shape().role));
  });
}

/// The stored rows of one column of A or B that belong to some group.
std::int64_t grouped_rows(const Problem& problem, std::span<const GroupRange> ranges, const MatrixShape& shape,
                          const Column& column) {
  const bool is_cut_along_k = problem.batching == Batching::depth_groups;
  const bool is_counted = problem.batching == Batching::counted_groups;
  if (ranges.empty() || (shape.role == Role::a && !is_cut_along_k) || shape.is_broadcast() || shape.may_overlap())
    return shape.rows;
  const std::int64_t end = is_counted ? ranges[column.matrix].end : std::ranges::max(ranges, {}, &GroupRange::end).end;
  const bool rows_run_along_k = shape.role == Role::a ? problem.type.trans_a : !problem.type.trans_b;
  if (rows_run_along_k == is_cut_along_k) return end;
  return column.index < end ? shape.rows : 0;
}

}  // namespace

Trial::State::State(Device& device, const TestCase& test, std::span<const std::int32_t> groups)
    : device(device), test(test), outputs(place_outputs(device, test.problem)), inputs(test) {
  for (const DeviceMatrix& output : outputs) operands.*info(output.shape().role).address = output.address();
  operands.a = place_factor(a, inputs.shapes.a);
  operands.b = place_factor(b, inputs.shapes.b);
  if (!test.in_place) write_c(c.emplace(device, inputs.shapes.c));
  operands.c = c ? c->address() : operands.d;
  operands.alpha = place_scalar(inputs.alpha);
  operands.beta = place_scalar(inputs.beta);
  place_epilogue();
  place_block_scales();
  const std::vector<std::int32_t> drawn = draw_groups(test.problem, test.spread, test.seed);
  if (!drawn.empty()) operands.groups = vectors.emplace_back(device, std::span(drawn).size_bytes()).address();
  write_groups(groups.empty() ? drawn : groups);
}

void Trial::State::place_epilogue() {
  for (const auto& [role, type, elements] : epilogue_operands(test.problem)) {
    if (info(role).direction == Direction::written) continue;
    operands.*info(role).address = upload_values(type, inputs.epilogue[role].values);
    if (info(role).group_stride != nullptr) operands.*info(role).group_stride = inputs.epilogue[role].group_stride;
  }
  operands.clamp_min = test.clamp_min;
  operands.clamp_max = test.clamp_max;
  if (test.problem.epilogue.activation != Activation::dgelu) return;
  aux_input.emplace(device, inputs.shapes.aux).write([&](const Column& column, std::span<std::byte> bytes) {
    inputs.aux.fill(column.offset, bytes);
  });
  operands.aux = aux_input->address();
}

/// Padding, and the scales of what is not read, are NaN.
void Trial::State::place_block_scales() {
  for (const ScaleTensor& tensor : scale_tensors(test.problem)) {
    const verification::Lines& lines = tensor.role == Role::scale_a ? inputs.a : inputs.b;
    const auto upload = [&](double verification::BlockTerms::* term) {
      std::vector<double> values(tensor.usual_matrix_stride * tensor.matrices,
                                 std::numeric_limits<double>::quiet_NaN());
      const auto [line_stride, depth_stride] = tensor.usual_strides;
      for (std::int64_t index = 0; index < tensor.matrices * tensor.lines && reads(Role::a); ++index) {
        const std::int64_t matrix = index / tensor.lines, line = index % tensor.lines;
        const std::int64_t pattern = lines.pattern_of(matrix, line * tensor.block.lines);
        for (std::int64_t block = 0; block < tensor.depth; ++block) {
          values[matrix * tensor.usual_matrix_stride + line * line_stride + block * depth_stride] =
              lines.terms_of(pattern, block).*term;
        }
      }
      return upload_values(tensor.block.type, values);
    };
    tensor.place(operands, upload(&verification::BlockTerms::scale));
    if (test.problem.epilogue.zero_a) operands.zero_a = upload(&verification::BlockTerms::offset);
  }
}

/// A and B are written with the groups, since what lies in none of them is poisoned.
void Trial::State::write_groups(std::span<const std::int32_t> values) {
  if (std::ssize(values) != (test.problem.is_grouped() ? test.problem.batch : 0)) {
    throw Error(ErrorKind::bad_input, "{} does not have {} groups", to_string(test.problem), values.size());
  }
  if (!values.empty()) device.upload(operands.groups, values.data(), values.size_bytes());
  ranges = group_ranges(test.problem, values);
  if (a) write_factor(*a);
  if (b) write_factor(*b);
  reference.reset();
}

DeviceAddress Trial::State::upload_values(DataType type, std::span<const double> values) {
  if (values.empty()) return 0;
  std::vector<std::byte> bytes(values.size() * size_of(real_type(type)));
  store_numbers(type, values, bytes.data());
  const DeviceAddress address = vectors.emplace_back(device, bytes.size()).address();
  device.upload(address, bytes.data(), bytes.size());
  return address;
}

Scalar Trial::State::place_scalar(const Scalar& value) {
  if (!test.device_scalars) return value;
  const DataType type = test.problem.type.types.compute();
  const double parts[] = {value.real, value.imaginary};
  return {.address = upload_values(type, std::span(parts).first(parts_of(type)))};
}

bool Trial::State::reads(Role factor) const {
  const BiasGradient summed = factor == Role::a ? BiasGradient::a : BiasGradient::b;
  return !inputs.alpha.is_known_zero() || test.problem.epilogue.bias_gradient == summed;
}

DeviceAddress Trial::State::place_factor(std::optional<DeviceMatrix>& matrix, const MatrixShape& shape) {
  // A host that cannot see alpha may insist on addresses.
  return reads(shape.role) || test.device_scalars ? matrix.emplace(device, shape).address() : 0;
}

void Trial::State::write_factor(DeviceMatrix& matrix) const {
  const MatrixShape& shape = matrix.shape();
  if (!reads(shape.role)) return matrix.write();
  matrix.write([&](const Column& column, std::span<std::byte> bytes) {
    const std::int64_t rows = grouped_rows(test.problem, ranges, shape, column);
    (shape.role == Role::a ? inputs.a : inputs.b).fill(column, bytes.first(byte_count(shape.type, rows)));
  });
}

void Trial::State::write_c(DeviceMatrix& matrix) const {
  if (inputs.beta.is_known_zero()) return matrix.write();
  matrix.write([&](const Column& column, std::span<std::byte> bytes) { inputs.c.fill(column.offset, bytes); });
}

Verdict Trial::State::check(const verification::Reference* against) const {
  std::optional<verification::ResultCheck> result;
  if (against != nullptr) result.emplace(test, inputs, *against);
  std::atomic<std::uint64_t> digest = 0;
  std::string failure;
  for (const DeviceMatrix& output : outputs) {
    if (!failure.empty()) break;
    failure = output.check([&](const Column& column, std::span<const std::byte> bytes) {
      digest += XXH3_64bits_withSeed(bytes.data(), bytes.size(), static_cast<std::uint64_t>(column.offset));
      return result ? result->check(output.shape(), column, bytes) : std::string();
    });
  }
  if (failure.empty() && result && c) failure = check_unchanged(*c, inputs.beta.is_known_zero() ? nullptr : &inputs.c);
  if (failure.empty() && result && aux_input) failure = check_unchanged(*aux_input, &inputs.aux);
  return {std::move(failure), result && result->was_exact(), digest};
}

Trial::Trial(Device& device, const TestCase& test, std::span<const std::int32_t> groups)
    : state_(std::make_unique<State>(device, checked(test), groups)) {}

Trial::~Trial() = default;

const Operands& Trial::operands() const { return state_->operands; }

void Trial::regroup(std::span<const std::int32_t> groups) { state_->write_groups(groups); }

Verdict Trial::run(std::size_t workspace_bytes, const std::function<void(const Operands&)>& launch, int runs) {
  State& state = *state_;
  const DeviceBuffer workspace(state.device, workspace_bytes);
  Operands operands = state.operands;
  operands.workspace = workspace.address();
  poison_workspace(state.device, workspace);

  const auto run_once = [&](const verification::Reference* against) {
    for (DeviceMatrix& output : state.outputs) {
      state.test.in_place&& output.shape().role == Role::d ? state.write_c(output) : output.write();
    }
    launch(operands);
    state.device.synchronize();
    return state.check(against);
  };
  if (!state.reference) {
    state.reference.emplace(state.test, state.inputs, state.ranges, state.device.info().hardware.family);
  }
  Verdict verdict = run_once(&*state.reference);
  for (int run = 2; run <= runs && verdict.passed(); ++run) {
    const Verdict again = run_once(nullptr);
    verdict.failure = again.failure;
    if (again.passed() && again.digest != verdict.digest) {
      verdict.failure = fmt::format("run {} differs in its bits from the first", run);
    }
  }
  return verdict;
}

}  // namespace gemmsmith
