#include "generator/amdgpu/isa/opcodes.hpp"

#include <array>
#include <bit>

namespace gemmsmith::amdgpu {
namespace {

struct Renaming {
  Op op;
  Isa since;
  std::string_view name;
};

constexpr Renaming kRenamings[] = {
    {Op::buffer_load_lds, Isa::gfx9, "buffer_load"},
    {Op::v_add_u32, Isa::gfx10, "v_add_nc_u32"},
    {Op::v_sub_u32, Isa::gfx10, "v_sub_nc_u32"},
    {Op::ds_read, Isa::gfx11, "ds_load"},
    {Op::ds_write, Isa::gfx11, "ds_store"},
    {Op::buffer_atomic_cmpswap_x2, Isa::gfx11, "buffer_atomic_cmpswap_b64"},
    {Op::buffer_atomic_umax, Isa::gfx11, "buffer_atomic_max_u32"},
    {Op::buffer_atomic_add_x2, Isa::gfx11, "buffer_atomic_add_u64"},
    {Op::s_add_u32, Isa::gfx12, "s_add_co_u32"},
    {Op::s_addc_u32, Isa::gfx12, "s_add_co_ci_u32"},
    {Op::s_sub_u32, Isa::gfx12, "s_sub_co_u32"},
    {Op::v_mad_u64_u32, Isa::gfx12, "v_mad_co_u64_u32"},
    {Op::v_min_f64, Isa::gfx12, "v_min_num_f64"},
    {Op::v_max_f64, Isa::gfx12, "v_max_num_f64"},
    {Op::s_waitcnt_depctr, Isa::gfx12, "s_wait_alu"},
};

using WidthNames = std::array<std::string_view, 7>;  // by the logarithm of the bytes
constexpr WidthNames kLoadWords{"ubyte", "ushort", "dword", "dwordx2", "dwordx4", "dwordx8", "dwordx16"};
constexpr WidthNames kStoreWords{"byte", "short", "dword", "dwordx2", "dwordx4"};
constexpr WidthNames kLoadBits{"u8", "u16", "b32", "b64", "b128", "b256", "b512"};
constexpr WidthNames kStoreBits{"b8", "b16", "b32", "b64", "b128"};

}  // namespace

std::string_view mnemonic(Op op, Isa isa) {
  for (const Renaming& renaming : kRenamings) {
    if (renaming.op == op && isa >= renaming.since) return renaming.name;
  }
  return op_info(op).name;
}

std::string_view width_suffix(Op op, int bytes, Isa isa) {
  const bool in_bits = isa >= Isa::gfx11 || op_info(op).unit == Unit::lds;
  const bool loads = op_info(op).results > 0;
  const WidthNames& names = in_bits ? (loads ? kLoadBits : kStoreBits) : (loads ? kLoadWords : kStoreWords);
  return names.at(std::countr_zero(static_cast<unsigned>(bytes)));
}

}  // namespace gemmsmith::amdgpu
