#include "logic/operation/scale_tensors.hpp"

#include <algorithm>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"

namespace gemmsmith {

ScalePlaces scale_places(const Operation& operation, Role role, const ScaledMatrices& scaled) {
  const TensorDescriptor& given = operation.tensor(role);
  const auto& [block, lines, depth, matrices, along_k] = scaled;
  const std::size_t along_lines = 1 - along_k;
  Shape needed(2);
  needed[along_lines] = ceil_div(lines, block.lines);
  needed[along_k] = ceil_div(depth, block.depth);
  if (matrices != 1) needed.push_back(matrices);

  const TensorDescriptor tensor = given.with_rank(3);
  const Shape &sizes = tensor.sizes(), &strides = tensor.strides();
  const bool has_padding = sizes[along_lines] == round_up(needed[along_lines], kScalePadding);
  if (given.type() != block.type || given.rank() < 2 || given.rank() > 3 || sizes[along_k] != needed[along_k] ||
      (sizes[along_lines] != needed[along_lines] && !has_padding) || (sizes[2] != matrices && sizes[2] != 1)) {
    throw Error(ErrorKind::bad_input, "{} is {}, but for blocks of {}x{} it must be {}{}", name(role), to_string(given),
                block.lines, block.depth, name(block.type), to_string(needed));
  }
  const auto stride = [&](std::size_t dimension) { return sizes[dimension] > 1 ? strides[dimension] : 0; };
  const ScalePlaces places{{stride(along_lines), stride(along_k)}, stride(2), has_padding && stride(along_lines) == 1};
  if (!operation.is_in(role, Memory::device) || std::min({stride(0), stride(1), stride(2)}) < 0 ||
      (stride(0) * (sizes[0] - 1) + stride(1) * (sizes[1] - 1)) * size_of(block.type) > kMaxExtent) {
    throw Error(ErrorKind::unsupported,
                "{} is {}, but must be in device memory, with no negative stride, and span under 2 GiB in each matrix",
                name(role), to_string(given));
  }
  return places;
}

}  // namespace gemmsmith
