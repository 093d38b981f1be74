#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "logic/base/enum_table.hpp"
#include "logic/gemm/settings.hpp"

namespace gemmsmith {

/// What a tensor is to its operation. A reorder reads `a`, writes `d`, and takes `alpha` as its scale.
/// The C API and plan blobs hold these numbers: add at the end only. Their order means nothing else.
enum class Role : std::uint8_t { a, b, c, d, bias, scale_a, scale_b, scale_d, alpha, beta };

/// The sizes of a GEMM that an operand spans.
enum class Axes : std::uint8_t { mk, kn, mn, m, n, none };
enum class Direction : std::uint8_t { read, written };

/// The element types that kernels read from device memory.
enum class RoleType : std::uint8_t { a, b, d, accumulator, f32, f32_or_d };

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
  /// Null for alpha and beta, which are a Scalar.
  DeviceAddress Operands::* address = nullptr;
  /// For an operand of the epilogue: the term that reads it.
  std::optional<Setting> term;

  constexpr bool is_matrix() const { return axes == Axes::mk || axes == Axes::kn || axes == Axes::mn; }
  constexpr bool is_factor() const { return axes == Axes::mk || axes == Axes::kn; }
  constexpr bool is_scale() const { return term && may_be_scalar; }
};

// clang-format off
inline constexpr auto kRoleTable = [] {
  using enum Direction;
  using enum Axes;
  using Type = RoleType;
  return std::to_array<RoleInfo>({
    {Role::a,       "A",       read,    mk,   Type::a,           false, Role::b,       &Operands::a},
    {Role::b,       "B",       read,    kn,   Type::b,           false, Role::a,       &Operands::b},
    {Role::c,       "C",       read,    mn,   Type::d,           false, Role::c,       &Operands::c},
    {Role::d,       "D",       written, mn,   Type::d,           false, Role::d,       &Operands::d},
    {Role::bias,    "bias",    read,    m,    Type::f32_or_d,    false, Role::bias,    &Operands::bias,    Setting::bias},
    {Role::scale_a, "scale_a", read,    m,    Type::f32,         true,  Role::scale_b, &Operands::scale_a, Setting::scale_a},
    {Role::scale_b, "scale_b", read,    n,    Type::f32,         true,  Role::scale_a, &Operands::scale_b, Setting::scale_b},
    {Role::scale_d, "scale_d", read,    none, Type::f32,         true,  Role::scale_d, &Operands::scale_d, Setting::scale_d},
    {Role::alpha,   "alpha",   read,    none, Type::accumulator, true,  Role::alpha},
    {Role::beta,    "beta",    read,    none, Type::accumulator, true,  Role::beta},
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

template <class T>
struct ByRole {
  std::array<T, kRoles.size()> items{};

  T& operator[](Role role) { return items[static_cast<std::size_t>(role)]; }
  const T& operator[](Role role) const { return items[static_cast<std::size_t>(role)]; }
  bool operator==(const ByRole&) const = default;
};

/// The types that kernels take for an operand in device memory. The two are equal where there is no choice.
std::array<DataType, 2> types_of(Role role, const GemmTypes& types);

/// A vector, or a single number, that the epilogue reads from device memory.
struct EpilogueOperand {
  Role role;
  DataType type;
  std::int64_t elements;
};

/// Those that the problem has.
std::vector<EpilogueOperand> epilogue_operands(const Problem& problem);

}  // namespace gemmsmith
