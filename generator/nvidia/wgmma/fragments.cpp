#include "generator/nvidia/wgmma/fragments.hpp"

#include <fmt/core.h>

#include "logic/nvidia/arguments.hpp"

namespace gemmsmith::ptx {

Value fragment_row(const Value& thread) { return thread / 32 % 4 * 16 + thread % 32 / 4; }

Value from_neighbouring_row(const Value& value) {
  return value.writer()->compute(value.type(), "shfl.sync.bfly.b32", {value, kLanesPerRow, 31, "0xffffffff"});
}

Elements fragment_elements(std::span<const Value> accumulators, const Value& thread, const Value& row,
                           const Value& column, const Value& end_column) {
  const Value m = thread.writer()->argument(Type::u32, offsetof(hopper::GemmArguments, m));
  const Value upper = row + fragment_row(thread);
  const std::array rows{upper, upper + 8};
  const std::array has_row{rows[0] < m, rows[1] < m};
  const Value left = column + thread % 4 * 2;
  Elements elements;
  for (std::size_t first = 0; first < accumulators.size(); first += 4) {
    const std::array columns{left + 2 * first, left + (2 * first + 1)};
    const std::array has_column{columns[0] < end_column, columns[1] < end_column};
    for (std::size_t i = 0; i < 4; ++i) {
      elements.push_back({accumulators[first + i], rows[i / 2], columns[i % 2], has_row[i / 2] & has_column[i % 2]});
    }
  }
  return elements;
}

void add_ranges(std::span<const Value> accumulators, const Value& ranges, int together, std::string_view space,
                int fragment_step, const std::function<Value(const Value&)>& address_of) {
  Writer& w = *ranges.writer();
  for (const Value& accumulator : accumulators) accumulator.set(0);
  w.for_range(0, ranges, together, [&](const Value& first) {
    std::vector<Value> loaded;
    for (int offset = 0; offset < together; ++offset) {
      const Value exists = first + offset < ranges;
      const Value address = address_of(min(first + offset, ranges - 1));
      for (std::size_t fragment = 0; fragment < accumulators.size() / 4; ++fragment) {
        for (int i = 0; i < 4; ++i) loaded.push_back(w.variable(accumulators.front().type(), 0));
        w.op_if(
            exists, fmt::format("ld.{}.v4.b32", space),
            {vector_of(std::span(loaded).last(4)), at(address, static_cast<std::int64_t>(fragment) * fragment_step)});
      }
    }
    for (std::size_t i = 0; i < loaded.size(); ++i)
      accumulators[i % accumulators.size()].set(accumulators[i % accumulators.size()] + loaded[i]);
  });
}

}  // namespace gemmsmith::ptx
