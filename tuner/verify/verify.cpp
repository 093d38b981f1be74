#include "tuner/verify/verify.hpp"

#include <xxhash.h>

#include <algorithm>
#include <optional>

#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"
#include "tuner/verify/reference.hpp"

namespace gemmsmith {

using verification::Column;
using verification::DeviceMatrix;

struct Trial::State {
  State(Device& device, const TestCase& test);

  DeviceAddress upload_values(DataType type, std::span<const double> values);
  Scalar place_scalar(const Scalar& value);
  DeviceAddress place_factor(std::optional<DeviceMatrix>& matrix, const verification::MatrixShape& shape,
                             const verification::Lines& lines);
  void write_c(DeviceMatrix& matrix) const;
  std::string check_c_is_unchanged() const;
  /// With no reference, it only checks D's padding and takes its digest.
  Verdict check(const verification::Reference* against) const;

  Device& device;
  TestCase test;
  /// It comes before the inputs, so that a problem too large for the device fails before it fills the host.
  DeviceMatrix d;
  verification::Inputs inputs;
  std::optional<DeviceMatrix> a, b, c;
  std::vector<DeviceBuffer> vectors;
  Operands operands;
  std::optional<verification::Reference> reference;  // made on first use
};

namespace {

TestCase checked(const TestCase& test) {
  check(test.problem);
  if (test.in_place && test.problem.c != test.problem.d) {
    throw Error(ErrorKind::bad_input, "C and D need equal layouts to be one tensor");
  }
  return test;
}

void poison_workspace(Device& device, const DeviceBuffer& workspace) {
  const std::vector<std::byte> poison(std::min(workspace.bytes(), std::size_t{8} << 20), std::byte{0xff});
  for (std::size_t at = 0; at < workspace.bytes(); at += poison.size()) {
    device.upload(workspace.address() + at, poison.data(), std::min(poison.size(), workspace.bytes() - at));
  }
}

}  // namespace

Trial::State::State(Device& device, const TestCase& test)
    : device(device), test(test), d(device, verification::shapes_of(test.problem).d), inputs(test) {
  if (d.overlaps()) throw Error(ErrorKind::bad_input, "the matrices of D overlap, so the result is not defined");
  operands.a = place_factor(a, inputs.shapes.a, inputs.a);
  operands.b = place_factor(b, inputs.shapes.b, inputs.b);
  if (!test.in_place) write_c(c.emplace(device, inputs.shapes.c));
  operands.c = c ? c->address() : d.address();
  operands.d = d.address();
  operands.alpha = place_scalar(inputs.alpha);
  operands.beta = place_scalar(inputs.beta);
  for (const auto& [role, type, elements] : epilogue_operands(test.problem)) {
    operands.*info(role).address = upload_values(type, inputs.epilogue[role]);
  }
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

DeviceAddress Trial::State::place_factor(std::optional<DeviceMatrix>& matrix, const verification::MatrixShape& shape,
                                         const verification::Lines& lines) {
  const bool is_unread = inputs.alpha.is_known_zero();
  // A host that cannot see alpha may insist on addresses.
  if (is_unread && !test.device_scalars) return 0;
  matrix.emplace(device, shape).write([&](const Column& column, std::span<std::byte> bytes) {
    if (!is_unread) lines.fill(column, bytes);
  });
  return matrix->address();
}

void Trial::State::write_c(DeviceMatrix& matrix) const {
  if (inputs.beta.is_known_zero()) return matrix.write();
  matrix.write([&](const Column& column, std::span<std::byte> bytes) { inputs.c.fill(column.offset, bytes); });
}

std::string Trial::State::check_c_is_unchanged() const {
  return c->check([&](const Column& column, std::span<const std::byte> found) -> std::string {
    std::vector<std::byte> written(found.size(), verification::poison_byte(inputs.shapes.c.type));
    if (!inputs.beta.is_known_zero()) inputs.c.fill(column.offset, written);
    if (std::ranges::equal(found, written)) return {};
    return fmt::format("column {} of matrix {} of C was written", column.index, column.matrix);
  });
}

Verdict Trial::State::check(const verification::Reference* against) const {
  std::atomic<std::uint64_t> digest = 0;
  std::string failure = d.check([&](const Column& column, std::span<const std::byte> bytes) {
    digest += XXH3_64bits_withSeed(bytes.data(), bytes.size(), static_cast<std::uint64_t>(column.offset));
    return against != nullptr ? against->check(column, bytes) : std::string();
  });
  if (failure.empty() && c && against != nullptr) failure = check_c_is_unchanged();
  return {std::move(failure), against != nullptr && against->was_exact(), digest};
}

Trial::Trial(Device& device, const TestCase& test) : state_(std::make_unique<State>(device, checked(test))) {}

Trial::~Trial() = default;

const Operands& Trial::operands() const { return state_->operands; }

Verdict Trial::run(std::size_t workspace_bytes, const std::function<void(const Operands&)>& launch, int runs) {
  State& state = *state_;
  const DeviceBuffer workspace(state.device, workspace_bytes);
  Operands operands = state.operands;
  operands.workspace = workspace.address();
  poison_workspace(state.device, workspace);

  const auto run_once = [&](const verification::Reference* against) {
    state.test.in_place ? state.write_c(state.d) : state.d.write();
    launch(operands);
    state.device.synchronize();
    return state.check(against);
  };
  if (!state.reference) {
    state.reference.emplace(state.test.problem, state.test.data, state.inputs, state.device.info().hardware.family);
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
