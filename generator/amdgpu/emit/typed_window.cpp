#include "generator/amdgpu/emit/typed_window.hpp"

#include <algorithm>

#include "generator/amdgpu/emit/numbers.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// Runs the body of the one of `sets` that has the chosen type.
void choose_among(Builder& b, std::span<const TypeChoice> sets, const std::function<void(const TypeChoice&)>& body) {
  if (sets.size() == 1) return body(sets.front());
  unsigned members = 0;
  for (const DataType type : sets.front().types) members |= 1U << static_cast<int>(type);
  b.when(
      {Op::s_bitcmp1_b32, members, sets.front().chosen}, [&] { body(sets.front()); },
      [&] { choose_among(b, sets.subspan(1), body); });
}

PatchWindow open_window(Builder& b, const Patch& patch, MatrixArgument matrix, Reg batch, const TypeChoice& type) {
  matrix.size_shift = type.size_shift(b);
  return {
      b,         patch, matrix.element(b, batch, patch.corner_row, patch.corner_column), matrix.ld, matrix.size_shift,
      patch.rows};
}

}  // namespace

void TypeChoice::dispatch(Builder& b, const std::function<void(DataType)>& body) const {
  std::vector<TypeChoice> sets;
  sets.reserve(types.size());
  for (const DataType type : types) sets.push_back({{type}, chosen});
  choose_among(b, sets, [&](const TypeChoice& set) { body(set.types.front()); });
}

void TypeChoice::dispatch_by_size(Builder& b, const std::function<void(const TypeChoice&)>& body) const {
  std::vector<TypeChoice> sets;
  for (const DataType type : types) {
    const auto has_size = [&](const TypeChoice& set) { return size_of(set.types.front()) == size_of(type); };
    const auto found = std::ranges::find_if(sets, has_size);
    (found != sets.end() ? *found : sets.emplace_back(TypeChoice{{}, chosen})).types.push_back(type);
  }
  choose_among(b, sets, body);
}

Operand TypeChoice::size_shift(Builder& b) const {
  if (types.size() == 1) return log2_of(size_of(types.front()));
  const Reg shift = b.sgpr();
  dispatch_by_size(b, [&](const TypeChoice& one_size) { b.move(shift, log2_of(size_of(one_size.types.front()))); });
  return shift;
}

TypedWindow::TypedWindow(Builder& b, const Patch& patch, MatrixArgument matrix, Reg batch, TypeChoice type)
    : b_(b), shape_(patch.cells), type_(std::move(type)), window_(open_window(b, patch, matrix, batch, type_)) {}

void TypedWindow::start_loading(const std::string& name) {
  const int widest = size_of(std::ranges::max(type_.types, {}, [](DataType type) { return size_of(type); }));
  for (int cell = 0; cell < shape_.count(); ++cell) cells_.push_back(b_.named(name, b_.vgpr(shape_.rows * widest / 4)));
  start_load(0);
}

void TypedWindow::load(const Strip& strip, const std::function<void(int, Reg)>& use) {
  Builder& b = b_;
  const int rows = shape_.rows;
  type_.dispatch_by_size(b, [&](const TypeChoice& one_size) {
    window_.finish_load(cells_of(one_size), strip.first_column);
    if (type_.types.size() == 1 || size_of(one_size.types.front()) == 4) return;
    // Several types include f32, so the cells have room to widen in place, from their ends.
    one_size.dispatch(b, [&](DataType type) {
      for (const Reg cell : cells_) {
        for (int row = rows - 1; row >= 0; --row) widen(b, cell[row], cell, row, type);
      }
    });
  });
  const DataType held = type_.types.size() == 1 ? type_.types.front() : DataType::f32;
  const int size = registers_of(held);
  for (int index = 0; index < shape_.values(); ++index) {
    const Reg cell = cells_[index / rows];
    const Reg value = size_of(held) < 4 ? b.vgpr() : cell.slice(index % rows * size, size);
    if (size_of(held) < 4) widen(b, value, cell, index % rows, held);
    use(index, value);
  }
  if (strip.next_column) start_load(*strip.next_column);
}

void TypedWindow::store(Reg values, const Strip& strip) {
  Builder& b = b_;
  type_.dispatch_by_size(b, [&](const TypeChoice& one_size) {
    const int words = shape_.rows * size_of(one_size.types.front()) / 4;
    const Reg packed = words == shape_.rows ? values : b.vgpr(shape_.count() * words);
    if (words != shape_.rows) {
      one_size.dispatch(b, [&](DataType type) {
        for (int cell = 0; cell < shape_.count(); ++cell)
          b.move(packed.slice(cell * words, words), narrow(b, values.slice(cell * shape_.rows, shape_.rows), type));
      });
    }
    window_.store(split_into_cells(packed, shape_), strip.first_column, false);
  });
}

std::vector<Reg> TypedWindow::cells_of(const TypeChoice& one_size) const {
  std::vector<Reg> parts = cells_;
  for (Reg& part : parts) part.count = shape_.rows * size_of(one_size.types.front()) / 4;
  return parts;
}

void TypedWindow::start_load(Operand first_column) {
  type_.dispatch_by_size(b_, [&](const TypeChoice& one_size) { window_.start_load(cells_of(one_size), first_column); });
}

}  // namespace gemmsmith::amdgpu
