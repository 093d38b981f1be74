#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "logic/base/enum_table.hpp"
#include "logic/gemm/settings.hpp"

namespace gemmsmith {

/// What a tensor is to its operation. A reorder reads `a`, writes `d`, and takes `alpha` as its scale.
/// The C API and plan blobs hold these numbers: add at the end only. Their order means nothing else.
// clang-format off
enum class Role : std::uint8_t {
  a, b, c, d, bias, scale_a, scale_b, scale_d, alpha, beta,
  aux, amax, bias_gradient, clamp_min, clamp_max, groups, zero_a,
};
// clang-format on

/// The sizes of a GEMM that an operand spans. The epilogue may turn a bias, or its gradient, from m to n.
enum class Axes : std::uint8_t { mk, kn, mn, m, n, none, groups };
enum class Direction : std::uint8_t { read, written };

/// The element types that kernels find in device memory.
enum class RoleType : std::uint8_t { a, b, c, d, accumulator, f32, f32_or_d, i32 };

struct RoleInfo {
  Role role;
  std::string_view name;
  Direction direction;
  Axes axes;
  RoleType type;
  /// Whether one number may stand for the whole of it, which may then be a constant or live on the host.
  bool may_be_scalar;
  /// The role that it plays when the GEMM computes the transpose of D, as B times A.
  Role when_swapped;
  /// Null for those that Operands holds by value.
  DeviceAddress Operands::* address = nullptr;
  /// For a vector or a number of the epilogue: the term that uses it.
  std::optional<Setting> term;
  /// For those that each group may have its own of.
  std::int64_t Operands::* group_stride = nullptr;
  /// For a matrix: its layout, and how keys such as `lda` and `stride_a` end.
  MatrixLayout Problem::* layout = nullptr;
  std::string_view key;

  constexpr bool is_matrix() const { return layout != nullptr; }
  constexpr bool is_factor() const { return axes == Axes::mk || axes == Axes::kn; }
  constexpr bool is_scale() const { return term && may_be_scalar; }
};

// clang-format off
inline constexpr auto kRoleTable = [] {
  using enum Direction;
  using enum Axes;
  using Type = RoleType;
  using O = Operands;
  return std::to_array<RoleInfo>({
    {Role::a,             "A",             read,    mk,     Type::a,           false, Role::b,             &O::a, {}, {}, &Problem::a, "a"},
    {Role::b,             "B",             read,    kn,     Type::b,           false, Role::a,             &O::b, {}, {}, &Problem::b, "b"},
    {Role::c,             "C",             read,    mn,     Type::c,           false, Role::c,             &O::c, {}, {}, &Problem::c, "c"},
    {Role::d,             "D",             written, mn,     Type::d,           false, Role::d,             &O::d, {}, {}, &Problem::d, "d"},
    {Role::bias,          "bias",          read,    m,      Type::f32_or_d,    false, Role::bias,          &O::bias,    Setting::bias,    &O::bias_stride},
    {Role::scale_a,       "scale_a",       read,    m,      Type::f32,         true,  Role::scale_b,       &O::scale_a, Setting::scale_a, &O::scale_a_stride},
    {Role::scale_b,       "scale_b",       read,    n,      Type::f32,         true,  Role::scale_a,       &O::scale_b, Setting::scale_b, &O::scale_b_stride},
    {Role::scale_d,       "scale_d",       read,    none,   Type::f32,         true,  Role::scale_d,       &O::scale_d, Setting::scale_d},
    {Role::alpha,         "alpha",         read,    none,   Type::accumulator, true,  Role::alpha},
    {Role::beta,          "beta",          read,    none,   Type::accumulator, true,  Role::beta},
    {Role::aux,           "aux",           written, mn,     Type::c,           false, Role::aux,           &O::aux, {}, {}, &Problem::aux, "aux"},
    {Role::amax,          "amax",          written, none,   Type::f32,         false, Role::amax,          &O::amax,          Setting::amax},
    {Role::bias_gradient, "bias_gradient", written, m,      Type::f32_or_d,    false, Role::bias_gradient, &O::bias_gradient, Setting::bias_gradient},
    {Role::clamp_min,     "clamp_min",     read,    none,   Type::f32,         true,  Role::clamp_min},
    {Role::clamp_max,     "clamp_max",     read,    none,   Type::f32,         true,  Role::clamp_max},
    {Role::groups,        "groups",        read,    groups, Type::i32,         false, Role::groups,        &O::groups},
    {Role::zero_a,        "zero_a",        read,    m,      Type::b,           false, Role::zero_a,        &O::zero_a},
  });
}();
// clang-format on
static_assert(is_in_enum_order(kRoleTable, &RoleInfo::role));

inline constexpr auto kRoles = [] {
  std::array<Role, kRoleTable.size()> roles{};
  for (std::size_t index = 0; index < roles.size(); ++index) roles[index] = kRoleTable[index].role;
  return roles;
}();

constexpr const RoleInfo& info(Role role) { return kRoleTable[static_cast<std::size_t>(role)]; }
constexpr std::string_view name(Role role) { return info(role).name; }
/// The backward pass reads the aux that the forward pass wrote.
constexpr Direction direction_of(Role role, Activation activation) {
  return role == Role::aux && activation == Activation::dgelu ? Direction::read : info(role).direction;
}

template <class T>
struct ByRole {
  std::array<T, kRoles.size()> items{};

  T& operator[](Role role) { return items[static_cast<std::size_t>(role)]; }
  const T& operator[](Role role) const { return items[static_cast<std::size_t>(role)]; }
  bool operator==(const ByRole&) const = default;
};

inline constexpr std::array kMatrixRoles{Role::a, Role::b, Role::c, Role::d, Role::aux};

/// A, B, C and D, and aux if the problem has it.
inline std::span<const Role> matrices_of(const Problem& problem) {
  return std::span(kMatrixRoles).first(kMatrixRoles.size() - (problem.has_aux() ? 0 : 1));
}

/// One of a problem's matrices as it is stored.
struct MatrixOperand {
  Role role;
  DataType type;
  std::int64_t rows, columns, matrices;
  MatrixLayout layout;
  /// Whether it is a single matrix, of which each group takes a range.
  bool is_cut_into_groups;
};

MatrixOperand matrix_operand(const Problem& problem, Role role);

/// The types that kernels take in device memory for an operand that is no matrix. The two are equal where there is no
/// choice.
std::array<DataType, 2> types_of(Role role, const GemmTypes& types);

/// A vector, or a single number, that the epilogue reads from device memory or writes there. For a grouped problem it
/// is that of one group.
struct EpilogueOperand {
  Role role;
  DataType type;
  std::int64_t elements;
};

/// Those that the problem has. Block scales are not among them.
std::vector<EpilogueOperand> epilogue_operands(const Problem& problem);

/// Whether a vector has a value for each column of the product, and not for each row.
bool runs_along_n(Role role, const Epilogue& epilogue);

}  // namespace gemmsmith
