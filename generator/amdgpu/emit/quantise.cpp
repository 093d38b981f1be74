#include "generator/amdgpu/emit/quantise.hpp"

#include "generator/amdgpu/assembly.hpp"
#include "generator/amdgpu/emit/arguments.hpp"
#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/typed_window.hpp"
#include "logic/base/arithmetic.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/reorder/quantise.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr std::size_t kShapeOffset = offsetof(QuantiseArguments, source_ld);
constexpr ArgumentField kQuantiseFields[] = {
    {"source", offsetof(QuantiseArguments, source), sizeof(DeviceAddress), true},
    {"target", offsetof(QuantiseArguments, target), sizeof(DeviceAddress), true},
    {"scales", offsetof(QuantiseArguments, scales), sizeof(DeviceAddress), true},
    {"shape", kShapeOffset, sizeof(QuantiseArguments) - kShapeOffset}};
static_assert(covers(kQuantiseFields, sizeof(QuantiseArguments)));

class Quantiser {
 public:
  explicit Quantiser(const Target& target) : b_(target) {}

  Program emit() {
    Builder& b = b_;
    b.comment("Find the largest magnitude of each block");
    const Reg largest = b.copy(File::vgpr, 0);
    for_each_line([&](Reg values, Reg /*line*/, Reg /*exists*/) {
      for (int index = 0; index < values.count; ++index)
        b.emit(Op::v_max_u32, {largest, largest, magnitude(values[index])});
    });
    const auto meet = [&](int distance) {
      const Reg other = b.vgpr();
      b.memory(Op::ds_bpermute_b32,
               {other, b(Op::v_lshlrev_b32, {2, b(Op::v_xor_b32, {distance, b.thread()})}), largest}, 4);
      b.emit(Op::v_max_u32, {largest, largest, other});
    };
    for (int distance = 1; distance < kQuantiseLanes; distance *= 2)
      distance* kQuantiseChunk < kMxDepth ? meet(distance) : b.when(equal(is_mx_, 0), [&] { meet(distance); });
    const Reg factor = store_scale(largest);
    b.comment("Scale, round and store the elements");
    for_each_line([&](Reg values, Reg line, Reg exists) { store(values, factor, line, exists); });
    return b.finish();
  }

 private:
  template <class Member>
  Reg argument(Member QuantiseArguments::* member) {
    return load_argument(b_, member);
  }
  /// As integers they keep their order, and a NaN is the largest.
  Reg magnitude(Reg value) { return b_(Op::v_and_b32, {0x7fffffff, value}); }
  Reg has_line(Reg line) { return b_(Op::v_cmp_lt_u32, {line, lines_}); }

  Reg address_of(Reg matrix, Reg line, Reg ld, Reg along) {
    return b_.vector_multiply_add(along, 1, b_.vector_multiply_add(line, ld, matrix));
  }

  void for_each_line(const std::function<void(Reg, Reg, Reg)>& use) {
    Builder& b = b_;
    const TypeChoice source{{DataType::bf16, DataType::f16, DataType::f32}, argument(&QuantiseArguments::source_type)};
    const Reg turn = b.copy(File::sgpr, 0);
    b.repeat([&] {
      const Reg line = b(Op::v_add_u32, {turn, first_line_});
      const Reg exists = has_line(line);
      const Reg values = b.vgpr(kQuantiseChunk);
      source.dispatch(b, [&](DataType type) {
        const Reg address =
            address_of(argument(&QuantiseArguments::source), line, argument(&QuantiseArguments::source_ld),
                       b(Op::v_lshlrev_b32, {log2_of(size_of(type)), k_}));
        const Reg chunk = b.vgpr(kQuantiseChunk * size_of(type) / 4);
        b.move(chunk, 0);
        b.masked(exists, [&] {
          for_each_piece(chunk, [&](Reg piece, int offset) {
            b.memory(Op::global_load, {piece, address}, 4 * piece.count, offset);
          });
        });
        for (int index = 0; index < values.count; ++index) widen(b, values[index], chunk, index, type);
      });
      use(values, line, exists);
      b.emit(Op::s_add_u32, {turn, turn, 1});
      return below(turn, block_lines_);
    });
  }

  /// Returns its inverse. MX's is rounded up to a power of two, so that nothing is clipped.
  Reg store_scale(Reg largest) {
    Builder& b = b_;
    b.comment("Store the block's scale");
    const Reg scale = b(
        Op::v_max_u32,
        {kSmallestScaleBits, magnitude(b(Op::v_mul_f32, {argument(&QuantiseArguments::inverse_of_largest), largest}))});
    const auto store_as = [&](Reg bits, int bytes, int depth) {
      const Reg along_k = b(Op::v_mul_lo_u32, {b(Op::v_lshrrev_b32, {log2_of(depth), k_}),
                                               argument(&QuantiseArguments::scale_depth_stride)});
      const Reg address = address_of(argument(&QuantiseArguments::scales), block_row_,
                                     argument(&QuantiseArguments::scale_line_stride), along_k);
      b.masked(b(Op::s_and, {has_line(first_line_), b(Op::v_cmp_eq_u32, {0, b(Op::v_and_b32, {depth - 1, k_})})}),
               [&] { b.memory(Op::global_store, {address, bits}, bytes); });
    };
    const auto store_exponent = [&] {
      const Reg exponent =
          b(Op::v_min_u32, {255, b(Op::v_lshrrev_b32, {23, b(Op::v_add_u32, {kSmallestScaleBits - 1, scale})})});
      store_as(exponent, 1, kMxDepth);
      b.emit(Op::v_lshlrev_b32, {scale, 23, exponent});
    };
    b.when(differs(is_mx_, 0), store_exponent, [&] { store_as(scale, 4, kProductBlockDepth); });
    return b(Op::v_rcp_f32, {scale});
  }

  /// It rounds to nearest even. Zero gets no sign, which some formats lack.
  void store(Reg values, Reg factor, Reg line, Reg exists) {
    Builder& b = b_;
    const Reg bits = argument(&QuantiseArguments::bits), shift = argument(&QuantiseArguments::shift);
    const Reg largest = argument(&QuantiseArguments::largest), rebias = argument(&QuantiseArguments::rebias);
    const Reg almost_half = b(Op::s_sub_u32, {b(Op::s_lshl_b32, {1, b(Op::s_sub_u32, {shift, 1})}), 1});
    const Reg sign_shift = b(Op::s_sub_u32, {bits, 1});
    const Reg halves = b.vgpr(2);
    b.move(halves, 0);
    for (int index = values.count - 1; index >= 0; --index) {
      const Reg value = b(Op::v_mul_f32, {values[index], factor});
      const Reg exact = b(Op::v_mul_f32, {rebias, b(Op::v_min_u32, {largest, magnitude(value)})});
      const Reg code =
          b(Op::v_lshrrev_b32, {shift, b(Op::v_add3_u32, {exact, b(Op::v_bfe_u32, {exact, shift, 1}), almost_half})});
      const Reg sign = b(Op::v_min_u32, {b(Op::v_lshrrev_b32, {31, value}), code});
      b.emit(Op::v_lshl_or_b32,
             {halves[index / 4], halves[index / 4], bits, b(Op::v_lshl_or_b32, {sign, sign_shift, code})});
    }
    const Reg address = address_of(argument(&QuantiseArguments::target), line, argument(&QuantiseArguments::target_ld),
                                   b(Op::v_mul_lo_u32, {b(Op::v_lshrrev_b32, {3, k_}), bits}));
    const auto put = [&](Reg data) {
      b.masked(exists, [&] { b.memory(Op::global_store, {address, data}, 4 * data.count); });
    };
    b.when(equal(bits, 8), [&] { put(halves); }, [&] { put(b(Op::v_lshl_or_b32, {halves[1], 16, halves[0]})); });
  }

  Builder b_;
  Reg is_mx_ = argument(&QuantiseArguments::is_mx), block_lines_ = argument(&QuantiseArguments::block_lines);
  Division place_ = divide(b_, b_.workgroup(), argument(&QuantiseArguments::slabs));
  Reg block_row_ = b_(Op::v_lshl_add_u32, {place_.quotient, log2_of(kQuantiseThreads / kQuantiseLanes),
                                           b_(Op::v_lshrrev_b32, {log2_of(kQuantiseLanes), b_.thread()})});
  Reg k_ = b_(Op::v_lshl_add_u32, {place_.remainder, log2_of(kQuantiseChunk * kQuantiseLanes),
                                   b_.evaluate({{{0, log2_of(kQuantiseLanes), kQuantiseChunk}}})});
  Reg first_line_ = b_(Op::v_mul_lo_u32, {block_row_, block_lines_});
  /// A thread beyond k has none.
  Reg lines_ = b_(Op::v_cndmask_b32, {0, argument(&QuantiseArguments::lines),
                                      b_(Op::v_cmp_lt_u32, {k_, argument(&QuantiseArguments::depth)})});
};

}  // namespace

Source emit_quantise(const Target& target) {
  return *compile(Quantiser(target).emit(), {quantise_entry_point(), kQuantiseThreads, 0, kQuantiseFields});
}

}  // namespace gemmsmith::amdgpu
