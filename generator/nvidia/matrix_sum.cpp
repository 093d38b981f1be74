#include "generator/nvidia/matrix_sum.hpp"

#include <algorithm>

#include "generator/nvidia/elements.hpp"
#include "logic/gemm/matrix_sums.hpp"

namespace gemmsmith::ptx {
namespace {

/// Of each thread. Two blocks then fit an SM, and have 128 KiB on their way.
constexpr int kWordsInFlight = 32;
constexpr int kMostChunksInFlight = 16;

class MatrixSum {
 public:
  std::string emit() {
    for (const Value& total : totals_) total.set(f32(0));
    w_.op("griddepcontrol.launch_dependents");
    w_.op_if(argument(offsetof(SumArguments, is_of_input)) == 0, "griddepcontrol.wait");
    w_.when(exists_, [&] {
      any_type(offsetof(SumArguments, source_type)).dispatch(w_, [&](DataType type) {
        w_.when(
            argument(offsetof(SumArguments, is_wide)) != 0, [&] { add_addends(type, kSumChunk); },
            [&] { add_addends(type, 1); });
      });
    });
    add_threads();
    w_.when(exists_ & (turn_ == 0), [&] { store(); });
    w_.comment("What follows this launch must also follow the one before");
    w_.op_if(w_.variable(Type::u32, "%ctaid.x") + 1 == w_.variable(Type::u32, "%nctaid.x"), "griddepcontrol.wait");
    return w_.finish({sum_helper_name(), sizeof(SumArguments), kSumThreads, 2});
  }

 private:
  static TypeArgument any_type(std::size_t offset) { return {offset, {DataType::bf16, DataType::f16, DataType::f32}}; }
  Value argument(std::size_t offset) { return w_.argument(Type::u32, offset); }
  Value bits_of_thread(std::size_t bits) {
    return w_.compute(
        Type::u32, "bfe.u32",
        {thread_, argument(bits + offsetof(ThreadBits, shift)), argument(bits + offsetof(ThreadBits, count))});
  }

  /// Zeros unless the predicate holds.
  std::vector<Value> load_chunk(DataType type, int elements, const Value& address, const Value& predicate) {
    const std::vector<Value> words = w_.declare(Type::u32, std::max(elements * size_of(type) / 4, 1));
    for (const Value& word : words) word.set(0);
    if (elements == 1) load_bits(words[0], type, address, predicate);
    for (std::size_t first = 0; first + 4 <= words.size(); first += 4) {
      w_.op_if(predicate, "ld.global.v4.b32",
               {vector_of(std::span(words).subspan(first, 4)), at(address, static_cast<std::int64_t>(4 * first))});
    }
    return words;
  }

  void add_addends(DataType type, int elements) {
    const int together = std::min(kWordsInFlight * 4 / (elements * size_of(type)), kMostChunksInFlight);
    const Value addends = argument(offsetof(SumArguments, addends));
    const Value step = wide_product(argument(offsetof(SumArguments, addend_step)), size_of(type));
    const Value address = w_.argument(Type::u64, offsetof(SumArguments, source)) +
                          wide_product(argument(offsetof(SumArguments, output_step)), size_of(type)) * output_ +
                          step * turn_;
    const Value jump = step * turns_;
    w_.for_range(turn_, addends, turns_ * together, [&](const Value& first) {
      std::vector<std::vector<Value>> chunks;
      for (int ahead = 0; ahead < together; ++ahead) {
        chunks.push_back(load_chunk(type, elements, address, fma(turns_, ahead, first) < addends));
        address.set(address + jump);
      }
      for (const std::vector<Value>& words : chunks) {
        for (std::size_t i = 0; i < static_cast<std::size_t>(elements); ++i) {
          const Value element =
              size_of(type) == 4 ? widen_element(type, words[i]) : unpack_pair(type, words[i / 2])[i % 2];
          totals_[i].set(totals_[i] + element);
        }
      }
    });
  }

  /// In each round, the upper half of an output's threads hands its totals to the lower half.
  void add_threads() {
    constexpr int kHalfBytes = kSumLdsBytes / 2;
    const Value own = fma(thread_, 16, w_.shared_base());
    const Value distance = turns_ / 2;
    const auto move = [&](std::span<const Value> values, const auto& move_half) {
      move_half(vector_of(values.first(4)), 0);
      move_half(vector_of(values.last(4)), kHalfBytes);
    };
    w_.loop_while(
        [&] { return distance != 0; },
        [&] {
          const Value gives = turn_ - distance < distance;
          move(totals_,
               [&](const Value& half, int offset) { w_.op_if(gives, "st.shared.v4.f32", {at(own, offset), half}); });
          w_.op("bar.sync", {0});
          w_.when(turn_ < distance, [&] {
            const Value other = fma(distance << argument(offsetof(SumArguments, addend_bits.shift)), 16, own);
            const std::vector<Value> given = w_.declare(Type::f32, kSumChunk);
            move(given, [&](const Value& half, int offset) { w_.op("ld.shared.v4.f32", {half, at(other, offset)}); });
            for (std::size_t i = 0; i < given.size(); ++i) totals_[i].set(totals_[i] + given[i]);
          });
          distance.set(distance / 2);
        });
  }

  void store() {
    const Value has_wide_outputs = argument(offsetof(SumArguments, has_wide_outputs)) != 0;
    w_.when(!has_wide_outputs, [&] {
      for (const Value& total : std::span(totals_).subspan(1)) totals_[0].set(totals_[0] + total);
    });
    const Value first = output_ * select(has_wide_outputs, kSumChunk, 1);
    any_type(offsetof(SumArguments, target_type)).dispatch(w_, [&](DataType type) {
      const Value target = w_.argument(Type::u64, offsetof(SumArguments, target)) + wide_product(first, size_of(type));
      for (int i = 0; const Value& total : totals_) {
        store_element(total, type, target + i * size_of(type), i == 0 ? exists_ : has_wide_outputs);
        ++i;
      }
    });
  }

  Writer w_;
  Value thread_ = w_.variable(Type::u32, "%tid.x");
  Value output_ = (w_.variable(Type::u32, "%ctaid.x") << argument(offsetof(SumArguments, output_bits.count))) +
                  bits_of_thread(offsetof(SumArguments, output_bits));
  Value exists_ = output_ < argument(offsetof(SumArguments, outputs));
  /// This thread's place among those of its output, and their number.
  Value turn_ = bits_of_thread(offsetof(SumArguments, addend_bits));
  Value turns_ = 1 << argument(offsetof(SumArguments, addend_bits.count));
  std::vector<Value> totals_ = w_.declare(Type::f32, kSumChunk);
};

}  // namespace

Source emit_matrix_sum() { return {sum_helper_name(), MatrixSum().emit()}; }

}  // namespace gemmsmith::ptx
