#pragma once

#include <vector>

#include "generator/amdgpu/emit/arguments.hpp"
#include "generator/amdgpu/emit/patch.hpp"

namespace gemmsmith::amdgpu {

/// The types that an operand may have. If there are several, an SGPR holds the DataType of this launch.
struct TypeChoice {
  std::vector<DataType> types;
  Reg chosen;

  /// Runs `body` for the chosen type.
  void dispatch(Builder& b, const std::function<void(DataType)>& body) const;
  /// Runs `body` once for all the types of the chosen one's size.
  void dispatch_by_size(Builder& b, const std::function<void(const TypeChoice&)>& body) const;
  /// The logarithm of an element's bytes.
  Operand size_shift(Builder& b) const;
};

/// A patch of C or of aux, as values of the type that is computed in. Its loads run a strip ahead.
class TypedWindow {
 public:
  /// Uses the scalar unit alone.
  TypedWindow(Builder& b, const Patch& patch, MatrixArgument matrix, Reg batch, TypeChoice type);
  /// Follows Patch::place_lanes.
  void place_lanes() { window_.place_lanes(); }

  /// Starts on the first strip, into registers of this name.
  void start_loading(const std::string& name);
  /// Gives `use` each of the strip's values with its index, and then starts on the next strip, if there may be one.
  void load(const Strip& strip, const std::function<void(int, Reg)>& use);
  void store(Reg values, const Strip& strip);

 private:
  /// The part of each loaded cell that elements of this size fill.
  std::vector<Reg> cells_of(const TypeChoice& one_size) const;
  void start_load(Operand first_column);

  Builder& b_;
  const LaneCells& shape_;
  TypeChoice type_;
  PatchWindow window_;
  std::vector<Reg> cells_;
};

}  // namespace gemmsmith::amdgpu
