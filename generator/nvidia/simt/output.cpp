#include "generator/nvidia/simt/output.hpp"

#include <fmt/core.h>

#include <numeric>

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/family.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx::simt {
namespace {

using hopper::GemmArguments;
using hopper::SimtArguments;

/// D = alpha * accumulator + beta * C, where D has the compute type.
void write_linear(Writer& w, DataType type, const Value& batch_index, const ElementSource& source) {
  const Arithmetic arithmetic(w, type);
  const Number alpha = arithmetic.scalar(offsetof(GemmArguments, alpha));
  const Number beta = arithmetic.scalar(offsetof(GemmArguments, beta));
  const Value conjugates = w.argument(Type::u32, offsetof(GemmArguments, conjugate_a));
  const Value reads_c = arithmetic.is_nonzero(beta);
  const Value d = matrix_address(w, offsetof(GemmArguments, d), batch_index);
  const Value c = w.variable(Type::u64, 0);
  w.when(reads_c, [&] { c.set(matrix_address(w, offsetof(GemmArguments, c), batch_index)); });
  const auto address = [&](const Value& matrix, std::size_t ld_offset, const OutputElement& element) {
    return matrix + wide_product(element.row, size_of(type)) + w.argument(Type::u64, ld_offset) * element.column;
  };

  source(size_of(type) <= 8 ? 8 : 4, [&](OutputElements elements) {
    std::vector<Number> results;
    for (const OutputElement& element : elements) {
      arithmetic.conjugate_if(conjugates, element.accumulator);
      arithmetic.add_product(results.emplace_back(arithmetic.zero()), alpha, element.accumulator);
    }
    w.when(reads_c, [&] {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        const Value from = address(c, offsetof(GemmArguments, c.ld), elements[i]);
        arithmetic.add_product(results[i], beta, arithmetic.load_if(elements[i].inside, from));
      }
    });
    for (std::size_t i = 0; i < elements.size(); ++i) {
      arithmetic.store_if(elements[i].inside, address(d, offsetof(GemmArguments, d.ld), elements[i]), results[i]);
    }
  });
}

/// Neighbouring lanes have neighbouring rows. Those of a gated pair always run together, though others may not.
Value from_next_lane(const Value& value) {
  Writer& w = *value.writer();
  const Value pair = 3 << (w.variable(Type::u32, "%laneid") & ~1U);
  return w.compute(value.type(), "shfl.sync.bfly.b32", {value, 1, 31, pair});
}

void write_fused(Writer& w, const std::vector<DataType>& outputs, Features features, const Value& batch_index,
                 const ElementSource& source) {
  const FusedEpilogue epilogue(w, outputs, {features, offsetof(SimtArguments, terms)}, offsetof(SimtArguments, groups));
  epilogue.enter_group(batch_index);
  source(2, [&](OutputElements elements) {
    Elements fused;
    for (const auto& [accumulator, row, column, inside] : elements)
      fused.push_back({accumulator[0], row, column, inside});
    epilogue.store(batch_index, fused, from_next_lane);
  });
}

/// `outputs` are the types that D may have at run time.
void write_result(Writer& w, DataType compute, const std::vector<DataType>& outputs, Features features,
                  const Value& batch_index, const ElementSource& source) {
  const auto linear = [&] { write_linear(w, compute, batch_index, source); };
  const auto fused = [&] { write_fused(w, outputs, features, batch_index, source); };
  if (compute != DataType::f32) {
    linear();
  } else if (outputs == std::vector{DataType::f32}) {
    w.when(w.argument(Type::u32, offsetof(SimtArguments, has_fused_epilogue)) != 0, fused, linear);
  } else {
    fused();
  }
}

/// The index in the workspace of an element's first partial sum. The others follow at steps of m * n.
Value first_partial_index(Writer& w, const Value& batch_index, const Value& index_in_matrix) {
  const Value elements =
      w.argument(Type::u32, offsetof(GemmArguments, m)) * w.argument(Type::u32, offsetof(GemmArguments, n));
  return batch_index * w.argument(Type::u32, offsetof(SimtArguments, splits)) * elements + index_in_matrix;
}

}  // namespace

void write_elements(Writer& w, DataType compute, const std::vector<DataType>& outputs, Features features,
                    const BlockWork& work, const ElementSource& source) {
  const auto write_partial_sums = [&] {
    const Arithmetic arithmetic(w, compute);
    const Value m = w.argument(Type::u32, offsetof(GemmArguments, m));
    const Value n = w.argument(Type::u32, offsetof(GemmArguments, n));
    const Value workspace = w.argument(Type::u64, offsetof(SimtArguments, workspace));
    const Value first = first_partial_index(w, work.batch_index, work.split_index * m * n);
    source(4, [&](OutputElements elements) {
      for (const auto& [accumulator, row, column, inside] : elements)
        arithmetic.store_if(inside, workspace + wide_product(first + column * m + row, size_of(compute)), accumulator);
    });
  };
  w.when(w.argument(Type::u32, offsetof(SimtArguments, splits)) > 1, write_partial_sums,
         [&] { write_result(w, compute, outputs, features, work.batch_index, source); });
}

void write_tile(Writer& w, const Design& design, const BlockWork& work) {
  const GemmTypes& types = design.type.types;
  const Arithmetic arithmetic(w, types.compute());
  const Value m = w.argument(Type::u32, offsetof(GemmArguments, m));
  const Value rows = min(m - work.first_row, design.tile.m);
  const Value columns = min(work.end_column - work.first_column, design.tile.n);
  const Value thread = w.variable(Type::u32, "%tid.x");
  const int row_threads = std::gcd(design.tile.m, design.threads());
  const int column_threads = design.threads() / row_threads;

  const ElementSource source = [&](int wanted, const ElementWriter& write) {
    // A batch never reaches past the tile in shared memory.
    const int count = design.tile.n % column_threads == 0 ? std::gcd(wanted, design.tile.n / column_threads) : 1;
    w.for_range(thread % row_threads, rows, row_threads, [&](const Value& row) {
      w.for_range(thread / row_threads, columns, count * column_threads, [&](const Value& column) {
        const Value address =
            w.shared_base() + row * design.accumulator_bytes + column * design.accumulator_column_stride;
        const Value row_of_d = work.first_row + row;
        std::vector<OutputElement> elements;
        for (int step = 0; step < count * column_threads; step += column_threads) {
          elements.push_back({arithmetic.load("shared", address, step * design.accumulator_column_stride), row_of_d,
                              work.first_column + column + step, column + step < columns});
        }
        write(elements);
      });
    });
  };

  write_elements(w, types.compute(), design.dequantises ? all_output_types(DataType::f32) : output_types(types),
                 design.features, work, source);
}

std::string reduction_name(DataType accumulator, Features of_kernel) {
  return helper_name(fmt::format("{}_{}", hopper::kSimtReduceHelper, name(accumulator)),
                     declaration_of_reduction(accumulator, of_kernel));
}

std::string reduction_text(const std::string& entry_point, DataType compute, Features features) {
  constexpr int kLoadsInFlight = 8;
  Writer w;
  const Arithmetic arithmetic(w, compute);
  const Value m = w.argument(Type::u32, offsetof(GemmArguments, m));
  const Value elements = m * w.argument(Type::u32, offsetof(GemmArguments, n));
  const Value splits = w.argument(Type::u32, offsetof(SimtArguments, splits));
  const Value index =
      w.variable(Type::u32, "%ctaid.x") * hopper::kSimtReductionThreads + w.variable(Type::u32, "%tid.x");
  const Value batch_index = index / elements;
  const Value index_in_matrix = index % elements;
  const Value address = w.argument(Type::u64, offsetof(SimtArguments, workspace)) +
                        wide_product(first_partial_index(w, batch_index, index_in_matrix), size_of(compute));
  w.op("griddepcontrol.wait");
  w.op("griddepcontrol.launch_dependents");

  w.when(batch_index < w.argument(Type::u32, offsetof(GemmArguments, batch)), [&] {
    const Number accumulator = arithmetic.zero();
    w.for_range(0, splits, kLoadsInFlight, [&](const Value& split) {
      for (int ahead = 0; ahead < kLoadsInFlight; ++ahead) {
        arithmetic.add(accumulator, arithmetic.load_if(split + ahead < splits, address));
        address.set(address + wide_product(elements, size_of(compute)));
      }
    });
    const OutputElement element{accumulator, index_in_matrix % m, index_in_matrix / m, index_in_matrix < elements};
    write_result(w, compute, all_output_types(compute), features, batch_index,
                 [&](int, const ElementWriter& write) { write({&element, 1}); });
  });
  return w.finish({entry_point, sizeof(SimtArguments), hopper::kSimtReductionThreads});
}

}  // namespace gemmsmith::ptx::simt
