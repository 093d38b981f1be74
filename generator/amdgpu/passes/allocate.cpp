#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "generator/amdgpu/passes/control_flow.hpp"
#include "generator/amdgpu/passes/passes.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// A set of small numbers.
class Bits {
 public:
  explicit Bits(int size) : words_(size / 64 + 1) {}

  bool has(int bit) const { return (words_[bit / 64] >> bit % 64 & 1) != 0; }
  void set(int bit) { words_[bit / 64] |= std::uint64_t{1} << bit % 64; }
  void clear(int bit) { words_[bit / 64] &= ~(std::uint64_t{1} << bit % 64); }

  bool has_any(int first, int last) const {
    for (int word = first / 64; word <= last / 64; ++word) {
      if ((words_[word] & window(word, first, last)) != 0) return true;
    }
    return false;
  }
  void set_all(int first, int last) {
    for (int word = first / 64; word <= last / 64; ++word) words_[word] |= window(word, first, last);
  }
  /// Returns whether the set grew.
  bool add(const Bits& other) {
    std::uint64_t grown = 0;
    for (std::size_t word = 0; word < words_.size(); ++word) {
      grown |= other.words_[word] & ~words_[word];
      words_[word] |= other.words_[word];
    }
    return grown != 0;
  }
  void for_each(auto&& visit) const {
    for (int word = 0; word < std::ssize(words_); ++word) {
      for (std::uint64_t rest = words_[word]; rest != 0; rest &= rest - 1) visit(word * 64 + std::countr_zero(rest));
    }
  }

 private:
  static std::uint64_t window(int word, int first, int last) {
    constexpr std::uint64_t kAll = ~std::uint64_t{0};
    return kAll << std::max(first - word * 64, 0) & kAll >> std::max(word * 64 + 63 - last, 0);
  }

  std::vector<std::uint64_t> words_;
};

/// The instructions over which one register of a tuple holds a value. Both ends count, so an instruction's result
/// never shares a register with a source: several instructions, and memory replay, forbid that.
struct LiveRange {
  int part, first, last;
};

/// Liveness is tracked for each 32-bit cell of each tuple, with holes, so that a value carried around a loop lends its
/// registers to others in between.
class Liveness {
 public:
  explicit Liveness(const Program& program) : program_(program), ranges_(program.tuples.size()) {
    for (int tuple = 0; tuple < std::ssize(program.tuples); ++tuple) {
      first_cell_.push_back(cells());
      tuple_of_cell_.insert(tuple_of_cell_.end(), program.tuples[tuple].count, tuple);
    }
    const std::vector<Block> blocks = find_blocks(program.code);
    std::vector<Bits> live_out(blocks.size(), Bits(cells()));
    for (bool grown = true; grown;) {
      grown = false;
      for (auto index = std::ssize(blocks) - 1; index >= 0; --index) {
        const Bits live_in = live_before(blocks[index], live_out[index]);
        for (const int earlier : blocks[index].predecessors)
          grown |= live_out[earlier].add(live_in) && earlier >= index;
      }
    }
    live_before(blocks[0], live_out[0]).for_each([&](int cell) {
      if (program.tuples[tuple_of_cell_[cell]].fixed_at < 0) fail_undefined(tuple_of_cell_[cell]);
    });
    for (std::size_t index = 0; index < blocks.size(); ++index) record_ranges(blocks[index], live_out[index]);
  }

  const std::vector<LiveRange>& ranges(int tuple) const { return ranges_[tuple]; }

 private:
  int cells() const { return static_cast<int>(tuple_of_cell_.size()); }

  void for_each_cell(std::span<const Operand> operands, auto&& visit) const {
    for (const Operand& operand : operands) {
      if (operand.reg.file == File::special) continue;
      const int first = first_cell_[operand.reg.tuple] + operand.reg.first;
      for (int cell = first; cell < first + operand.reg.count; ++cell) visit(cell);
    }
  }

  Bits live_before(const Block& block, Bits live) const {
    for (int at = block.end - 1; at >= block.begin; --at) {
      for_each_cell(program_.code[at].results(), [&](int cell) { live.clear(cell); });
      for_each_cell(program_.code[at].sources(), [&](int cell) { live.set(cell); });
    }
    return live;
  }

  void record_ranges(const Block& block, Bits live) {
    std::vector<int> last_use(cells(), block.end - 1);
    const auto record = [&](int cell, int first, int last) {
      std::vector<LiveRange>& ranges = ranges_[tuple_of_cell_[cell]];
      const int part = cell - first_cell_[tuple_of_cell_[cell]];
      ranges.push_back({part, first, last});
    };
    for (int at = block.end - 1; at >= block.begin; --at) {
      for_each_cell(program_.code[at].results(), [&](int cell) {
        record(cell, at, live.has(cell) ? last_use[cell] : at);
        live.clear(cell);
      });
      for_each_cell(program_.code[at].sources(), [&](int cell) {
        if (!live.has(cell)) last_use[cell] = at;
        live.set(cell);
      });
    }
    live.for_each([&](int cell) { record(cell, block.begin, last_use[cell]); });
  }

  [[noreturn]] void fail_undefined(int tuple) const {
    const auto reader = std::ranges::find_if(program_.code, [&](const Instruction& instruction) {
      return std::ranges::any_of(instruction.sources(), [&](const Operand& source) {
        return source.reg.file != File::special && source.reg.tuple == tuple;
      });
    });
    throw std::logic_error(fmt::format("{} (instruction {}) reads a register that may never have been set",
                                       reader->info().name, reader - program_.code.begin()));
  }

  const Program& program_;
  std::vector<int> first_cell_, tuple_of_cell_;
  std::vector<std::vector<LiveRange>> ranges_;
};

/// When each physical register of one file is taken.
class RegisterFile {
 public:
  RegisterFile(int registers, int instructions) : busy_(registers, Bits(instructions)) {}

  int used() const { return used_; }

  /// The lowest place where the tuple fits, or -1.
  int find(const VirtualTuple& tuple, const std::vector<LiveRange>& ranges) const {
    const int alignment = std::min(tuple.count, tuple.file == File::sgpr ? 4 : 2);
    for (int base = 0; base + tuple.count <= std::ssize(busy_); base += alignment) {
      const auto collides = [&](const LiveRange& range) {
        return busy_[base + range.part].has_any(range.first, range.last);
      };
      if (std::ranges::none_of(ranges, collides)) return base;
    }
    return -1;
  }

  void take(int base, const VirtualTuple& tuple, const std::vector<LiveRange>& ranges) {
    for (const LiveRange& range : ranges) busy_[base + range.part].set_all(range.first, range.last);
    used_ = std::max(used_, base + tuple.count);
  }

 private:
  std::vector<Bits> busy_;
  int used_ = 0;
};

/// An erratum of gfx90a: a 64-bit shift also reads the register after its amount, which must be the wave's own.
int vgprs_read_by_wide_shifts(const Program& program) {
  int count = 0;
  for (const Instruction& instruction : program.code) {
    const bool is_wide_shift = instruction.op == Op::v_lshlrev_b64 || instruction.op == Op::v_ashrrev_i64;
    if (is_wide_shift && instruction.slots[1].is(File::vgpr))
      count = std::max(count, instruction.slots[1].reg.first + 2);
  }
  return count;
}

}  // namespace

Planned<RegisterCounts> allocate_registers(Program& program) {
  const Liveness liveness(program);
  const int length = static_cast<int>(program.code.size());
  std::array files{RegisterFile(kMaxSgprs, length), RegisterFile(kMaxVgprs, length), RegisterFile(kMaxVgprs, length)};

  std::vector<int> order(program.tuples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int index) {
    return std::pair(program.tuples[index].fixed_at >= 0, program.tuples[index].count);
  });
  std::vector<int> bases(order.size());
  for (const int index : order) {
    const VirtualTuple& tuple = program.tuples[index];
    RegisterFile& file = files.at(static_cast<int>(tuple.file));
    bases[index] = tuple.fixed_at >= 0 ? tuple.fixed_at : file.find(tuple, liveness.ranges(index));
    if (bases[index] < 0) {
      return Rejection{fmt::format("it runs out of {} registers", tuple.file == File::sgpr ? "scalar" : "vector")};
    }
    file.take(bases[index], tuple, liveness.ranges(index));
  }

  for (Instruction& instruction : program.code) {
    for (Operand& operand : instruction.operands()) {
      if (operand.reg.file != File::special) operand.reg.first += bases[std::exchange(operand.reg.tuple, 0)];
    }
  }
  std::erase_if(program.code, [](const Instruction& instruction) { return instruction.op == Op::declare; });
  return RegisterCounts{files[0].used(), std::max(files[1].used(), vgprs_read_by_wide_shifts(program)),
                        files[2].used()};
}

}  // namespace gemmsmith::amdgpu
