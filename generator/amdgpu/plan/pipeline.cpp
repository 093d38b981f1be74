#include "generator/amdgpu/plan/pipeline.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace gemmsmith::amdgpu {
namespace {

using OperandPlans = std::array<OperandPlan, 2>;

/// 32 banks of 4 bytes.
constexpr double kLdsBytesPerCycle = 128;
/// The latency of a load that misses the L2 cache, and the rate at which a unit takes loads. They are round figures
/// from the timing model, and no measurement of ours on hardware backs them. Staged 8-bit tiles plan for less, since
/// hurrying their loads crowds out the byte shuffles between them.
constexpr double kLoadCycles = 1300;
constexpr double kStagedByteLoadCycles = 900;
constexpr double kLoadBytesPerCycle = 56;

/// The latest that the draining barrier may fall, as a share of the time until the publishing one. The reads of the old
/// tile come before it and the writes of the new one after it, so each gets about half. The exact figure is a design
/// choice that has never been fitted.
constexpr double kLatestDrain = 0.55;

struct Span {
  int begin, end;
};

/// Halves a wave's instructions along one side, if each half is worth it and holds whole chunks and whole pairs.
std::vector<Span> halves(const OperandPlan& operand) {
  const int count = operand.instructions();
  const int unit = std::max(operand.chunk.free, 2);
  const int middle = (count + 1) / 2 / unit * unit;
  if (count < 4 || middle == 0) return {{0, count}};
  return {{0, middle}, {middle, count}};
}

/// Pairs differ in the lowest bit of each index, which puts all their registers in different banks.
void add_dual_products(Span rows, Span columns, Span depth, std::vector<Product>& products) {
  for (int k = depth.begin; k < depth.end; ++k) {
    for (int column = columns.begin; column < columns.end; ++column) {
      for (int row = rows.begin; row < rows.end; row += 2) {
        products.push_back({{row, column}, k, {}});
        products.push_back({{row + 1, column ^ 1}, k ^ 1, {}});
      }
    }
  }
}

void add_products(Span rows, Span columns, Span depth, int operand_k, int chain_k, int parts,
                  std::vector<Product>& products) {
  for (int chain = depth.begin; chain < depth.end; chain += chain_k) {
    for (int column = columns.begin; column < columns.end; ++column) {
      for (int row = rows.begin; row < rows.end; ++row) {
        // In the order real by real, imaginary by imaginary, then the mixed ones: again pairs in different banks.
        for (int index = 0; index < parts * parts; ++index) {
          for (int k = chain; k < chain + chain_k; k += operand_k)
            products.push_back({{row, column}, k, {index % 2, (index + index / 2) % 2}});
        }
      }
    }
  }
}

/// Works through a wave's tile in quadrants. That leaves each fragment idle for a quarter of the time at least, in
/// which it can be read again without a second set of registers.
void order_products(Pipeline& pipeline, const OperandPlans& operands, int parts, int chain_k, bool dual_issue) {
  const OperandPlan& a = operands[kA];
  const bool in_pairs = dual_issue && a.instructions() % 2 == 0 && operands[kB].instructions() % 2 == 0;
  pipeline.issue_width = in_pairs || (dual_issue && parts == 2) ? 2 : 1;
  const int slab = std::max(a.run(), chain_k);
  for (int k = 0; k < a.lane_k(); k += slab) {
    for (const Span rows : halves(a)) {
      for (const Span columns : halves(operands[kB])) {
        if (in_pairs && parts == 1) {
          add_dual_products(rows, columns, {k, k + slab}, pipeline.products);
        } else {
          add_products(rows, columns, {k, k + slab}, a.operand_k, chain_k, parts, pipeline.products);
        }
      }
    }
  }
}

/// Lists the fragments in the order of their first use.
void find_reads(Pipeline& pipeline, const OperandPlans& operands) {
  std::array<std::vector<int>, 2> read_of_fragment;
  for (const Side side : kSides)
    read_of_fragment[side].assign(operands[side].instructions() * operands[side].lane_k(), -1);
  for (int now = 0; now < std::ssize(pipeline.products); ++now) {
    const Product& product = pipeline.products[now];
    pipeline.sources.emplace_back();
    for (const Side side : kSides) {
      const Extent fragment = operands[side].fragment();
      const int instruction = product.instruction[side] / fragment.free * fragment.free;
      const int lane_k = product.lane_k / fragment.k * fragment.k;
      int& read = read_of_fragment[side][instruction * operands[side].lane_k() + lane_k];
      if (read < 0) {
        read = static_cast<int>(pipeline.reads.size());
        pipeline.reads.push_back({side, instruction, lane_k, now, now});
      }
      pipeline.reads[read].last_use = now;
      pipeline.sources.back()[side] = read;
    }
  }
}

/// `latency` is that of LDS, and `spacing` how long it takes to serve one read of every wave.
void time_actions(Pipeline& pipeline, Refill refill, double latency, double spacing) {
  const auto length = static_cast<double>(pipeline.products.size());
  std::vector<FragmentRead>& reads = pipeline.reads;
  spacing = std::min(spacing, length / static_cast<double>(reads.size()));

  // As late as each read can be. Those that would fall before the step go into the step before.
  double next = length;
  for (FragmentRead& read : reads | std::views::reverse) {
    next = read.time = std::min(read.first_use - latency, next - spacing);
    read.ahead = read.time < 0;
  }
  const auto current = std::ranges::find(reads, false, &FragmentRead::ahead);
  const auto current_count = static_cast<double>(reads.end() - current);
  pipeline.published = std::max(length + reads.front().time, length / 2);
  for (auto read = reads.begin(); read != current; ++read) {
    read->time = std::max({length + read->time, pipeline.published, read->last_use + 1.0});
  }

  // A barrier waits for LDS, so whatever it publishes or frees is issued a latency earlier.
  const auto before = [&](double barrier, double from) { return std::max(barrier - latency, (from + barrier) / 2); };
  if (refill.in_place()) {
    pipeline.drained = std::min(current_count * spacing + latency, pipeline.published * kLatestDrain);
  }
  const double reads_end = before(pipeline.drained.value_or(pipeline.published), 0);
  for (auto read = current; read != reads.end(); ++read) {
    read->time = std::min(read->time, reads_end * static_cast<double>(read - current) / current_count);
  }
  pipeline.refill_from = pipeline.drained.value_or(0);
  pipeline.refill_to = before(pipeline.published, pipeline.refill_from);
}

/// A load into registers has a whole step to arrive. One straight into LDS has only until the next step publishes it,
/// so those end sooner, as far as the bandwidth allows. `cycles` are those of one multiplication.
double end_of_loads(const Pipeline& pipeline, const OperandPlans& operands, Refill refill, double cycles) {
  const auto length = static_cast<double>(pipeline.products.size());
  if (!refill.direct) return length;
  const int bytes = operands[kA].lds_bytes() + operands[kB].lds_bytes();
  const double soonest = pipeline.refill_from + bytes / kLoadBytesPerCycle / cycles;
  return std::min(std::max(pipeline.published + pipeline.load_slack, soonest), length);
}

int peak_fragment_registers(const Pipeline& pipeline, const OperandPlans& operands) {
  const int length = static_cast<int>(pipeline.products.size());
  std::vector<int> change(length + 2);
  for (const FragmentRead& read : pipeline.reads) {
    const int registers = operands[read.side].fragment_registers();
    change[read.last_use + 1] -= registers;
    change[std::min(static_cast<int>(read.time), length)] += registers;
    if (read.ahead) change[0] += registers;
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return std::ranges::max(change);
}

}  // namespace

std::vector<Product> streamed_products(const OperandPlans& operands, int chain_k) {
  const OperandPlan& a = operands[kA];
  std::vector<Product> products;
  add_products({0, a.instructions()}, {0, operands[kB].instructions()}, {0, a.passes.k * a.block.k}, a.operand_k,
               chain_k, 1, products);
  return products;
}

Pipeline plan_pipeline(const Target& target, const MatrixInstruction& matrix_instruction, const OperandPlans& operands,
                       int parts, int chain_k, Refill refill) {
  Pipeline pipeline;
  order_products(pipeline, operands, parts, chain_k, target.has_dual_issue && matrix_instruction.op == Op::v_fmac_f32);
  find_reads(pipeline, operands);
  const double cycles = 1.0 * matrix_instruction.cycles / pipeline.issue_width;
  const int read_bytes = 4 * std::max(operands[kA].fragment_registers(), operands[kB].fragment_registers());
  const double read_cycles = read_bytes * target.wave_size * kSimdsPerUnit / kLdsBytesPerCycle;
  const auto time_for = [&](int latency) {
    // Several waves on a SIMD hide each other's queueing.
    time_actions(pipeline, refill, latency / cycles, target.one_wave_fills_simd() ? read_cycles / cycles : 1);
    return pipeline.fragment_registers = peak_fragment_registers(pipeline, operands);
  };
  // A small tile would spend more registers on hiding the latency than the waves that they cost could hide.
  const int budget = time_for(1) + target.look_ahead_registers;
  int latency = target.lds_latency;
  while (time_for(latency) > budget) latency = std::max(latency * 2 / 3, 1);
  const bool stages_bytes = !refill.direct && operands[kA].element_bytes == 1;
  const double latency_of_loads = stages_bytes ? kStagedByteLoadCycles : kLoadCycles;
  pipeline.load_slack =
      static_cast<double>(pipeline.products.size()) * (refill.prefetch - 1) - latency_of_loads / cycles;
  pipeline.loads_to = end_of_loads(pipeline, operands, refill, cycles);
  return pipeline;
}

}  // namespace gemmsmith::amdgpu
