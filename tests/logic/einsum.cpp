#include "tests/logic/einsum.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace gemmsmith::test {
namespace {

void add_tensor(Product& product, Random& random, Role role, const TensorDescriptor& tensor) {
  product.operation.arguments[role] = Argument{tensor, Memory::device, static_cast<std::int64_t>(role)};
  std::vector<float>& memory = product.memory[role];
  memory.assign(tensor.allocated_elements(), Product::kPadding);
  for_each_index(tensor.sizes(), [&](const Shape& index) { memory[place_of(tensor, index)] = uniform(random, -3, 3); });
}

void add_random_tensor(Product& product, Random& random, Role role, const Shape& sizes) {
  add_tensor(product, random, role, random_layout(random, DataType::f32, sizes, role != Role::d));
}

/// The value at an index, which dimensions of size 1 ignore.
float value_at(const Product& product, Role role, Shape index, float if_absent = 0) {
  if (!product.operation.has(role)) return if_absent;
  const TensorDescriptor& tensor = product.operation.tensor(role);
  for (std::size_t dimension = 0; dimension < index.size(); ++dimension) {
    if (tensor.sizes()[dimension] == 1) index[dimension] = 0;
  }
  return product.memory[role].at(place_of(tensor, index));
}

void compute_expected(Product& product, const std::function<float(const Shape&)>& sum_at) {
  const TensorDescriptor& d = product.operation.tensor(Role::d);
  product.expected = product.memory[Role::d];
  for_each_index(d.sizes(), [&](const Shape& index) {
    const float scale = value_at(product, Role::scale_a, index, 1) * value_at(product, Role::scale_b, index, 1);
    const float c = value_at(product, product.operation.has(Role::c) ? Role::c : Role::d, index);
    product.expected[place_of(d, index)] =
        Product::kAlpha * scale * sum_at(index) + Product::kBeta * c + value_at(product, Role::bias, index);
  });
}

/// Looks up each letter's number in a list that is indexed like `alphabet`.
Shape by_letter(const std::string& letters, const std::string& alphabet, const Shape& values) {
  Shape result;
  for (const char letter : letters) result.push_back(values[alphabet.find(letter)]);
  return result;
}

std::string shuffled(std::string letters, Random& random) {
  if (one_in(random, 2)) std::ranges::shuffle(letters, random);
  return letters;
}

/// Adds a bias or scale that varies along some of the given letters of the output.
void add_vector(Product& product, Random& random, Role role, const std::string& output, const std::string& along) {
  Shape sizes = product.operation.tensor(Role::d).sizes();
  for (std::size_t dimension = 0; dimension < sizes.size(); ++dimension) {
    if (along.find(output[dimension]) == std::string::npos || one_in(random, 4)) sizes[dimension] = 1;
  }
  add_random_tensor(product, random, role, sizes);
}

}  // namespace

std::int64_t uniform(Random& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(high - low + 1));
}

bool one_in(Random& random, int chances) { return uniform(random, 1, chances) == 1; }

void for_each_index(const Shape& sizes, const std::function<void(const Shape&)>& visit) {
  Shape index(sizes.size());
  for (std::int64_t remaining = element_count(sizes); remaining > 0; --remaining) {
    visit(index);
    for (std::size_t dimension = 0; dimension < sizes.size() && ++index[dimension] == sizes[dimension]; ++dimension) {
      index[dimension] = 0;
    }
  }
}

std::size_t place_of(const TensorDescriptor& tensor, const Shape& index) {
  return std::inner_product(index.begin(), index.end(), tensor.strides().begin(), tensor.offset());
}

TensorDescriptor random_layout(Random& random, DataType type, const Shape& sizes, bool is_input) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (one_in(random, 3)) std::ranges::shuffle(order, random);
  if (one_in(random, 3)) std::ranges::reverse(order);
  Shape strides(sizes.size());
  std::int64_t offset = one_in(random, 4) ? uniform(random, 1, 5) : 0;
  std::int64_t stride = 1;
  for (const std::size_t dimension : order) {
    if (is_input && one_in(random, 16)) continue;
    if (one_in(random, 8)) stride += uniform(random, 1, 3);
    const std::int64_t size = std::max<std::int64_t>(sizes[dimension], 1);
    const bool backwards = one_in(random, 20);
    strides[dimension] = backwards ? -stride : stride;
    if (backwards) offset += stride * (size - 1);
    stride *= size;
  }
  return {type, sizes, strides, offset};
}

std::string Product::describe() const {
  std::string text = operation.notation + to_string(operation.strides) + to_string(operation.dilations);
  for (const Role role : kRoles) {
    if (operation.has(role)) text += fmt::format("\n{}: {}", name(role), to_string(operation.tensor(role)));
  }
  return text;
}

Product random_contraction(Random& random) {
  const auto some = [&](const std::string& letters) { return letters.substr(0, uniform(random, 0, letters.size())); };
  const std::string batch = some("bh");
  const std::string rows = some("ij");
  const std::string columns = some("pq");
  const std::string shared = some("kl");
  const std::string lonely = one_in(random, 8) ? "z" : "";
  const std::string diagonal = one_in(random, 8) ? rows.substr(0, 1) : "";
  const std::string a = shuffled(rows + shared + batch + diagonal, random);
  const std::string b = shuffled(shared + columns + batch + lonely, random);
  const std::string d = shuffled(rows + columns + batch, random);
  const std::string summed = shared + lonely;
  const std::string alphabet = d + summed;
  Shape sizes;
  for (std::size_t index = 0; index < alphabet.size(); ++index) sizes.push_back(uniform(random, 1, 3));
  if (!sizes.empty() && one_in(random, 4)) sizes[random() % sizes.size()] = one_in(random, 5) ? 0 : 17;

  Product product{{OperationKind::contraction, fmt::format("{},{}->{}", a, b, d)}};
  add_random_tensor(product, random, Role::a, by_letter(a, alphabet, sizes));
  add_random_tensor(product, random, Role::b, by_letter(b, alphabet, sizes));
  add_random_tensor(product, random, Role::d, by_letter(d, alphabet, sizes));
  if (one_in(random, 2)) add_random_tensor(product, random, Role::c, by_letter(d, alphabet, sizes));
  if (one_in(random, 5)) add_vector(product, random, Role::bias, d, one_in(random, 2) ? rows : columns);
  if (one_in(random, 8)) add_vector(product, random, Role::scale_a, d, rows);
  if (one_in(random, 8)) add_vector(product, random, Role::scale_b, d, columns);
  compute_expected(product, [&](const Shape& output) {
    float sum = 0;
    for_each_index(by_letter(summed, alphabet, sizes), [&](const Shape& inner) {
      Shape index = output;
      index.insert(index.end(), inner.begin(), inner.end());
      sum += value_at(product, Role::a, by_letter(a, alphabet, index)) *
             value_at(product, Role::b, by_letter(b, alphabet, index));
    });
    return sum;
  });
  return product;
}

Product random_convolution(Random& random) {
  Product product{{OperationKind::convolution}};
  Operation& operation = product.operation;
  Shape input{uniform(random, 1, 2), uniform(random, 1, 3)};
  Shape filter{uniform(random, 1, 4), input[1]};
  Shape output{input[0], filter[0]};
  for (std::int64_t spatial = uniform(random, 1, 3); spatial > 0; --spatial) {
    const std::int64_t stride = operation.strides.emplace_back(uniform(random, 1, 3));
    const std::int64_t dilation = operation.dilations.emplace_back(uniform(random, 1, 2));
    const std::int64_t taps = filter.emplace_back(uniform(random, 1, 3));
    const std::int64_t positions = output.emplace_back(uniform(random, 1, 4));
    input.push_back((positions - 1) * stride + (taps - 1) * dilation + uniform(random, 1, stride));
  }
  add_random_tensor(product, random, Role::a, input);
  add_random_tensor(product, random, Role::b, filter);
  add_random_tensor(product, random, Role::d, output);
  if (one_in(random, 3)) add_vector(product, random, Role::bias, "nkopq", "k");
  compute_expected(product, [&](const Shape& at) {
    Shape window = filter;
    window[0] = 1;
    float sum = 0;
    for_each_index(window, [&](Shape tap) {
      Shape source{at[0], tap[1]};
      for (std::size_t axis = 2; axis < at.size(); ++axis) {
        source.push_back(at[axis] * operation.strides[axis - 2] + tap[axis] * operation.dilations[axis - 2]);
      }
      tap[0] = at[1];
      sum += value_at(product, Role::a, source) * value_at(product, Role::b, tap);
    });
    return sum;
  });
  return product;
}

}  // namespace gemmsmith::test
