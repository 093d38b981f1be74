#include "generator/nvidia/division.hpp"
#include "generator/nvidia/wgmma/fragments.hpp"
#include "generator/nvidia/wgmma/kernels.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/geometry.hpp"

namespace gemmsmith::ptx {
namespace {

using hopper::ReduceArguments;
using hopper::RepackArguments;
using hopper::RepackJob;

/// Reads 16 bytes at any address as five aligned words, so it touches up to four bytes on either side.
void read_shifted(Writer& w, const Value& source, const std::vector<Value>& words) {
  const Value aligned = source & ~std::uint64_t{3};
  const Value shift = (source.to(Type::u32) & 3) * 8;
  std::vector<Value> raw;
  for (int offset = 0; offset <= 16; offset += 4) {
    raw.push_back(w.compute(Type::u32, "ld.global.b32", {at(aligned, offset)}));
  }
  for (std::size_t i = 0; i < words.size(); ++i) w.op("shf.r.wrap.b32", {words[i], raw[i], raw[i + 1], shift});
}

/// Reads up to 16 bytes that lie `step` apart.
void read_bytes(Writer& w, const Value& source, const Value& step, const Value& count,
                const std::vector<Value>& words) {
  std::vector<Value> bytes;
  for (int i = 0; i < 16; ++i) {
    bytes.push_back(w.variable(Type::u32, 0));
    w.op_if(count > i, "ld.global.u8", {bytes.back(), at(source + step * i)});
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i].set(bytes[4 * i] | bytes[4 * i + 1] << 8 | bytes[4 * i + 2] << 16 | bytes[4 * i + 3] << 24);
  }
}

/// Reads up to four words that lie `step` apart. `count` is in bytes.
void read_words(Writer& w, const Value& source, const Value& step, const Value& count,
                const std::vector<Value>& words) {
  for (int i = 0; const Value& word : words) {
    word.set(0);
    w.op_if(count > 4 * i, "ld.global.b32", {word, at(source + step * i)});
    ++i;
  }
}

/// Waits for the launch before, and ends the thread if alpha is zero.
void wait_or_leave(Writer& w) {
  w.op("griddepcontrol.wait");
  const Value alpha = load_scalar(w, Type::u32, offsetof(RepackArguments, gemm.alpha));
  w.op_if((alpha & w.argument(Type::u32, offsetof(RepackArguments, alpha_mask))) == 0, "ret");
}

void write_tensor_map(Writer& w, std::size_t matrix_offset, std::size_t job, const Value& matrix) {
  wait_or_leave(w);
  constexpr std::size_t kBytes = sizeof(hopper::EncodedTensorMap);
  const Value target = w.argument(Type::u64, job + offsetof(RepackJob, target)) + wide_product(matrix, kBytes);
  for (std::size_t offset = 0; offset < kBytes; offset += 8) {
    w.op("st.global.u64", {at(target, static_cast<std::int64_t>(offset)),
                           w.argument(Type::u64, job + offsetof(RepackJob, map) + offset)});
  }
  w.op("tensormap.replace.tile.global_address.global.b1024.b64",
       {at(target), matrix_address(w, matrix_offset, matrix)});
  w.op("fence.proxy.tensormap::generic.release.gpu");
}

void copy_chunk(Writer& w, std::size_t matrix_offset, std::size_t job, const Value& index) {
  const auto field = [&](std::size_t offset) { return w.argument(Type::u64, job + offset); };
  const Division in_run = divide(index, job + offsetof(RepackJob, run));
  const Division in_columns = divide(in_run.quotient, job + offsetof(RepackJob, columns));
  const Division in_runs = divide(in_columns.quotient, job + offsetof(RepackJob, runs));
  const Value& column = in_columns.remainder;
  const Value& matrix = in_runs.quotient;
  const Value run = w.argument(Type::u32, job + offsetof(RepackJob, run.value));
  const Value offset = wide_product(fma(in_runs.remainder, run, in_run.remainder), 16);
  const Value column_bytes = field(offsetof(RepackJob, column_bytes));

  w.when(offset < column_bytes, [&] {
    const Value step = field(offsetof(RepackJob, byte_step));
    const Value gathers_words = (step != 1) & (w.argument(Type::u32, offsetof(RepackArguments, element_bytes)) == 4);
    const Value within =
        field(offsetof(RepackJob, column_step)) * column + step * select(gathers_words, offset / 4, offset);
    w.when(w.argument(Type::u32, offsetof(RepackArguments, prefetches)) != 0,
           [&] { w.op("prefetch.global.L2", {at(matrix_address(w, matrix_offset, matrix) + within)}); });
    wait_or_leave(w);
    const Value source = matrix_address(w, matrix_offset, matrix) + within;
    const Value remaining = min(column_bytes - offset, 32).to(Type::u32);
    const std::vector<Value> words = w.declare(Type::u32, 4);
    w.when((step == 1) & (offset != 0) & (remaining >= 20), [&] { read_shifted(w, source, words); },
           [&] {
             w.when(
                 gathers_words, [&] { read_words(w, source, step, remaining, words); },
                 [&] { read_bytes(w, source, step, remaining, words); });
           });
    const Value target = field(offsetof(RepackJob, target)) + field(offsetof(RepackJob, target_stride)) * matrix +
                         field(offsetof(RepackJob, target_ld)) * column + offset;
    w.op("st.global.v4.b32", {at(target), vector_of(words)});
  });
}

void repack_operand(Writer& w, std::size_t matrix_offset, std::size_t job, const Value& block) {
  const Value index = fma(block, hopper::kRepackThreads, w.variable(Type::u32, "%tid.x"));
  w.when(index < w.argument(Type::u32, job + offsetof(RepackJob, threads)), [&] {
    w.when(
        w.argument(Type::u64, job + offsetof(RepackJob, column_bytes)) == 0,
        [&] { write_tensor_map(w, matrix_offset, job, index); }, [&] { copy_chunk(w, matrix_offset, job, index); });
  });
}

}  // namespace

Source emit_repack(const std::string& name) {
  Writer w;
  w.op("griddepcontrol.launch_dependents");
  const Value block = w.variable(Type::u32, "%ctaid.x");
  const Value blocks_a = w.argument(Type::u32, offsetof(RepackArguments, blocks_a));
  w.when(
      block < blocks_a,
      [&] { repack_operand(w, offsetof(RepackArguments, gemm.a), offsetof(RepackArguments, a), block); },
      [&] { repack_operand(w, offsetof(RepackArguments, gemm.b), offsetof(RepackArguments, b), block - blocks_a); });
  return {name, w.finish({name, sizeof(RepackArguments), hopper::kRepackThreads, 8})};
}

Source emit_fragment_reduction(const std::string& name, DataType accumulator, Features features) {
  constexpr int kRangesInFlight = 8;
  Writer w;
  const Value thread = w.variable(Type::u32, "%tid.x");
  const Value block = w.variable(Type::u32, "%ctaid.x");
  const Value splits = w.argument(Type::u32, offsetof(ReduceArguments, splits));
  const Value fragments_n = w.argument(Type::u32, offsetof(ReduceArguments, partial_sums.fragments_n));
  const Value fragments = w.argument(Type::u32, offsetof(ReduceArguments, partial_sums.fragments_m)) * fragments_n;
  const Value matrix = block / fragments;
  const Value fragment = block % fragments;
  const Value own = w.argument(Type::u64, offsetof(ReduceArguments, partial_sums.address)) + thread * 16;
  const std::vector<Value> accumulators = w.declare(is_integer(accumulator) ? Type::s32 : Type::f32, 4);
  Elements elements =
      fragment_elements(accumulators, thread, fragment / fragments_n * hopper::kBlockRows, fragment % fragments_n * 8,
                        w.argument(Type::u32, offsetof(ReduceArguments, gemm.n)));
  const Value transposes = w.argument(Type::u32, offsetof(ReduceArguments, transposes_d)) != 0;
  for (auto& [accumulator_of_element, row, column, inside] : elements)
    std::tie(row, column) = std::pair(select(transposes, column, row), select(transposes, row, column));

  w.op("griddepcontrol.launch_dependents");
  w.op("griddepcontrol.wait");
  add_ranges(accumulators, splits, kRangesInFlight, "global", 0, [&](const Value& range) {
    return own + wide_product(fma(fma(matrix, splits, range), fragments, fragment), hopper::kFragmentBytes);
  });
  const FusedEpilogue epilogue(w, all_output_types(accumulator), {features, offsetof(ReduceArguments, terms)});
  epilogue.store(matrix, elements, from_neighbouring_row);
  return {name, w.finish({name, sizeof(ReduceArguments), hopper::kWarpgroupThreads, 8})};
}

}  // namespace gemmsmith::ptx
