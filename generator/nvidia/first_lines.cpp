#include "generator/nvidia/first_lines.hpp"

#include "generator/nvidia/division.hpp"
#include "logic/nvidia/arguments.hpp"

namespace gemmsmith::ptx {

void prefetch_first_line(const Value& index, std::size_t offset) {
  using hopper::FirstLines;
  Writer& w = *index.writer();
  const auto wide = [&](std::size_t field) { return w.argument(Type::u64, offset + field); };
  const auto [columns_before, line] = divide(index, offset + offsetof(FirstLines, column_lines));
  const auto [piece, column] = divide(columns_before, offset + offsetof(FirstLines, columns));
  const Value address = wide(offsetof(FirstLines, address)) + wide(offsetof(FirstLines, piece_step)) * piece +
                        wide(offsetof(FirstLines, ld)) * column + line * FirstLines::kLineBytes;
  w.op_if(index < w.argument(Type::u32, offset + offsetof(FirstLines, lines)), "prefetch.global.L2", {at(address)});
}

}  // namespace gemmsmith::ptx
