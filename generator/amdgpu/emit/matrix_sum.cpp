#include "generator/amdgpu/emit/matrix_sum.hpp"

#include "generator/amdgpu/assembly.hpp"
#include "generator/amdgpu/emit/numbers.hpp"
#include "generator/amdgpu/emit/typed_window.hpp"
#include "logic/gemm/matrix_sums.hpp"

namespace gemmsmith::amdgpu {
namespace {

constexpr int kChunksInFlight = 8;

constexpr int kFirstValue = offsetof(SumArguments, output_step);
constexpr ArgumentField kFields[] = {{"source", offsetof(SumArguments, source), sizeof(DeviceAddress), true},
                                     {"target", offsetof(SumArguments, target), sizeof(DeviceAddress), true},
                                     {"shape", kFirstValue, sizeof(SumArguments) - kFirstValue}};
static_assert(covers(kFields, sizeof(SumArguments)));

class MatrixSum {
 public:
  explicit MatrixSum(const Target& target) : b_(target) {}

  Program emit() {
    Builder& b = b_;
    b.comment("Add this thread's addends");
    b.move(totals_, 0);
    any_type(&SumArguments::source_type).dispatch(b, [&](DataType type) {
      b.when(
          differs(load_argument(b, &SumArguments::is_wide), 0), [&] { add_addends(type, kSumChunk); },
          [&] { add_addends(type, 1); });
    });
    b.when(above(turns_, 1), [&] { add_threads(); });
    store();
    return b.finish();
  }

 private:
  TypeChoice any_type(std::uint32_t SumArguments::* member) {
    return {{DataType::bf16, DataType::f16, DataType::f32}, load_argument(b_, member)};
  }

  /// Takes a loaded ThreadBits.
  Reg bits_of_thread(Reg bits) { return b_(Op::v_bfe_u32, {b_.thread(), bits[0], bits[1]}); }

  Reg element_address(Reg matrix, Reg elements, DataType type) {
    return b_.vector_add(matrix, b_(Op::v_lshlrev_b64, {log2_of(size_of(type)), elements}));
  }

  /// Zeros in the lanes that are not in the mask.
  Reg load_chunk(Reg address, int bytes, Reg mask) {
    Builder& b = b_;
    const Reg chunk = b.vgpr(ceil_div(bytes, 4));
    b.move(chunk, 0);
    b.masked(mask, [&] {
      for_each_piece(chunk, [&](Reg piece, int offset) {
        b.memory(Op::global_load, {piece, address}, std::min(bytes, 4 * piece.count), offset);
      });
    });
    return chunk;
  }

  void add_addends(DataType type, int elements) {
    Builder& b = b_;
    const Reg addends = load_argument(b, &SumArguments::addends);
    const Reg step = load_argument(b, &SumArguments::addend_step);
    const Reg of_output = b.vector_multiply_add(output_, load_argument(b, &SumArguments::output_step), 0);
    const Reg address =
        element_address(load_argument(b, &SumArguments::source), b.vector_multiply_add(turn_, step, of_output), type);
    const Reg jump = b.copy(File::vgpr, b(Op::s_mul_i32, {turns_, size_of(type)}));
    const Reg end = b(Op::v_cndmask_b32, {0, addends, exists_});
    const Reg first = b.copy(File::sgpr, 0);
    b.repeat([&] {
      std::vector<Reg> chunks;
      Reg next = address;
      for (int ahead = 0; ahead < kChunksInFlight; ++ahead) {
        const Reg has_addend = b(Op::v_cmp_lt_u32, {b(Op::v_add_u32, {first, turn_}), end});
        chunks.push_back(load_chunk(next, elements * size_of(type), has_addend));
        next = b.vector_multiply_add(step, jump, next);
        b.emit(Op::s_add_u32, {first, first, turns_});
      }
      b.move(address, next);
      for (const Reg chunk : chunks) {
        for (int index = 0; index < elements; ++index) {
          const Reg element = b.vgpr();
          widen(b, element, chunk, index, type);
          b.emit(Op::v_add_f32, {totals_[index], totals_[index], element});
        }
      }
      return below(first, addends);
    });
  }

  void add_threads() {
    Builder& b = b_;
    b.comment("In each round, the upper half of an output's threads hands its totals to the lower half");
    // Each half of the totals has a half of LDS.
    const auto place_of = [](int offset) { return offset * kSumThreads; };
    const Reg own = b(Op::v_lshlrev_b32, {4, b.thread()});
    const Reg distance = b(Op::s_lshr_b32, {turns_, 1});
    b.repeat([&] {
      b.masked(b(Op::v_cmp_lt_u32, {b(Op::v_sub_u32, {turn_, distance}), distance}), [&] {
        for_each_piece(totals_,
                       [&](Reg half, int offset) { b.memory(Op::ds_write, {own, half}, 16, place_of(offset)); });
      });
      b.emit(Op::s_barrier);
      const Reg other = b(Op::v_lshl_add_u32, {b(Op::s_lshl_b32, {distance, addend_bits_[0]}), 4, own});
      b.masked(b(Op::v_cmp_lt_u32, {turn_, distance}), [&] {
        const Reg given = b.vgpr(kSumChunk);
        for_each_piece(given,
                       [&](Reg half, int offset) { b.memory(Op::ds_read, {half, other}, 16, place_of(offset)); });
        add_all(b, DataType::f32, totals_, given);
      });
      b.emit(Op::s_lshr_b32, {distance, distance, 1});
      return differs(distance, 0);
    });
  }

  void store() {
    Builder& b = b_;
    b.comment("Store the sums");
    const Condition has_wide_outputs = differs(load_argument(b, &SumArguments::has_wide_outputs), 0);
    b.when(equal(has_wide_outputs.left, 0), [&] {
      for (int index = 1; index < kSumChunk; ++index) b.emit(Op::v_add_f32, {totals_[0], totals_[0], totals_[index]});
    });
    const Reg first = b.vector_multiply_add(output_, b.select(has_wide_outputs, kSumChunk, 1), 0);
    const Reg stores = b(Op::s_and, {exists_, b(Op::v_cmp_eq_u32, {0, turn_})});
    any_type(&SumArguments::target_type).dispatch(b, [&](DataType type) {
      const int bytes = size_of(type);
      const Reg address = element_address(load_argument(b, &SumArguments::target), first, type);
      const Reg packed = narrow(b, totals_, type);
      const auto store_element = [&](int index) {
        const Reg word = packed[index * bytes / 4];
        const Reg element = index * bytes % 4 == 0 ? word : b(Op::v_lshrrev_b32, {16, word});
        b.memory(Op::global_store, {address, element}, bytes, index * bytes);
      };
      b.masked(stores, [&] { store_element(0); });
      b.when(has_wide_outputs, [&] {
        b.masked(stores, [&] {
          for (int index = 1; index < kSumChunk; ++index) store_element(index);
        });
      });
    });
  }

  Builder b_;
  Reg output_bits_ = load_argument(b_, &SumArguments::output_bits);
  Reg addend_bits_ = load_argument(b_, &SumArguments::addend_bits);
  Reg output_ =
      b_(Op::v_add_u32, {b_(Op::s_lshl_b32, {b_.workgroup(), output_bits_[1]}), bits_of_thread(output_bits_)});
  Reg exists_ = b_(Op::v_cmp_lt_u32, {output_, load_argument(b_, &SumArguments::outputs)});
  /// This thread's place among those of its output, and their number.
  Reg turn_ = bits_of_thread(addend_bits_);
  Reg turns_ = b_(Op::s_lshl_b32, {1, addend_bits_[1]});
  Reg totals_ = b_.named("totals", b_.vgpr(kSumChunk));
};

}  // namespace

Source emit_matrix_sum(const Target& target) {
  return *compile(MatrixSum(target).emit(), {sum_helper_name(), kSumThreads, 0, kFields});
}

}  // namespace gemmsmith::amdgpu
