#include "generator/config/tensile/sizes.hpp"

#include <algorithm>
#include <limits>

#include "generator/config/limits.hpp"
#include "generator/config/tensile/fold.hpp"

namespace gemmsmith::config::tensile {
namespace {

using yaml::Node;
using Numbers = std::vector<std::int64_t>;

/// The order of a GEMM's leading dimensions, after its sizes.
constexpr std::array kLeadingDimensions{kD, kC, kA, kB};

std::size_t most_numbers(const Contraction& contraction) {
  return contraction.index_count + (contraction.is_gemm ? kLeadingDimensions.size() : 0);
}

/// Tensile raises a leading dimension that is too short.
Extents extents_of(const Numbers& numbers, const Contraction& contraction) {
  Extents extents{numbers};
  extents.sizes.resize(contraction.index_count);
  for (std::size_t place = contraction.index_count; place < numbers.size(); ++place) {
    const Tensor tensor = kLeadingDimensions.at(place - contraction.index_count);
    const std::int64_t rows = extents.sizes[contraction.indices[tensor].front()];
    extents.strides[tensor] = {kPackedStride, numbers[place] > rows ? numbers[place] : kPackedStride};
  }
  return extents;
}

Extents read_exact_list(const Node& node, const Contraction& contraction) {
  const auto items = node.items("Exact");
  if (items.size() != contraction.index_count && items.size() != most_numbers(contraction)) {
    throw node.location.error("Exact has {} numbers, but its ProblemType has {} indices{}", items.size(),
                              contraction.index_count,
                              !contraction.is_gemm           ? ""
                              : contraction.index_count == 4 ? ": m, n, batch, k"
                                                             : ": m, n, k, as it is not Batched");
  }
  Numbers numbers;
  for (const Node* item : items) {
    numbers.push_back(
        item->integer("a size", numbers.size() < contraction.index_count ? 0 : kPackedStride, kMaxExtent));
  }
  return extents_of(numbers, contraction);
}

Extents read_exact_map(const Node& node, const Contraction& contraction) {
  constexpr std::string_view kKeys[] = {"stridesA", "stridesB",  "stridesC", "stridesD",  "sizes",
                                        "count",    "padStartA", "padEndA",  "padStartB", "padEndB"};
  const Node* sizes = node.find("sizes");
  if (sizes == nullptr) throw node.location.error("this Exact has no 'sizes'");
  Extents extents = read_exact_list(*sizes, contraction);
  for (const auto& [key, value, location] : node.entries("Exact")) {
    const std::size_t index = located(location, [&, word = key] { return choose("Exact key", word, kKeys); });
    if (index <= kD) {
      extents.strides[index].clear();
      for (const Node* stride : value->items(kKeys[index])) {
        extents.strides[index].push_back(
            stride->integer("a stride", kPackedStride, std::numeric_limits<std::int64_t>::max()));
      }
    } else if (kKeys[index] == "count") {
      extents.calls = static_cast<double>(std::max<std::int64_t>(value->integer("count", -1, kMaxExtent), 1));
    } else if (kKeys[index] != "sizes" && is_switched_on(*value)) {
      throw location.unsupported("{} (reading zeros beyond an edge) is not supported", kKeys[index]);
    }
  }
  return extents;
}

/// `[only]`, `[first, last]` in steps of first, `[first, step, last]` or `[first, step, growth of the step, last]`.
Numbers read_steps(const Node& node) {
  Numbers given;
  for (const Node* item : node.items("a Range")) given.push_back(item->integer("a number of a Range", 0, kMaxExtent));
  if (given.empty() || given.size() > 4) {
    throw node.location.error("an index of a Range takes 1 to 4 numbers, not {}", given.size());
  }
  std::int64_t step = given.size() > 2 ? given[1] : given[0];
  const std::int64_t growth = given.size() == 4 ? given[2] : 0, last = given.back();
  Numbers sizes{given.front()};
  if (sizes.front() >= last) return sizes;
  if (step == 0 && growth == 0) throw node.location.error("a Range with a step of 0 never ends");
  for (; sizes.back() + step <= last && sizes.size() <= kMaxProblems; step += growth)
    sizes.push_back(sizes.back() + step);
  return sizes;
}

/// The values of one index: its own, or else those of the index that it copies.
struct RangeAxis {
  Numbers values;
  std::size_t copied = 0;
};

std::vector<RangeAxis> read_axes(const Node& node, const Contraction& contraction) {
  const auto items = node.items("Range");
  // As in Tensile, sizes that are left out copy the first, and numbers to spare are ignored.
  std::vector<RangeAxis> axes(std::clamp(items.size(), contraction.index_count, most_numbers(contraction)));
  for (std::size_t index = 0; index < std::min(axes.size(), items.size()); ++index) {
    if (items[index]->is_list()) {
      axes[index].values = read_steps(*items[index]);
    } else {
      const auto last = static_cast<std::int64_t>(axes.size()) - 1;
      axes[index].copied =
          static_cast<std::size_t>(items[index]->integer("a bare number, which names an index to copy,", 0, last));
    }
  }
  for (RangeAxis& axis : axes) {
    for (std::size_t hops = 0; axis.values.empty() && axes[axis.copied].values.empty(); ++hops) {
      if (hops == axes.size())
        throw node.location.error("this Range copies an index that has no sizes: write a size as [64]");
      axis.copied = axes[axis.copied].copied;
    }
  }
  return axes;
}

void read_range(const Node& node, const Contraction& contraction, Allowance& allowance,
                std::vector<WeightedProblem>& problems) {
  const std::vector<RangeAxis> axes = read_axes(node, contraction);
  double count = 1;
  for (const RangeAxis& axis : axes) count *= static_cast<double>(std::max<std::size_t>(axis.values.size(), 1));
  allowance.spend(count, node.location);

  Numbers numbers(axes.size());
  for (std::size_t serial = 0; serial < static_cast<std::size_t>(count); ++serial) {
    for (std::size_t index = 0, rest = serial; index < axes.size(); ++index) {
      const Numbers& values = axes[index].values;
      if (values.empty()) continue;
      numbers[index] = values[rest % values.size()];
      rest /= values.size();
    }
    for (std::size_t index = 0; index < axes.size(); ++index) {
      if (axes[index].values.empty()) numbers[index] = numbers[axes[index].copied];
    }
    problems.push_back(located(node.location, [&] { return fold(contraction, extents_of(numbers, contraction)); }));
  }
}

}  // namespace

WeightedProblem read_exact(const Node& node, const Contraction& contraction) {
  const Extents extents = node.is_map() ? read_exact_map(node, contraction) : read_exact_list(node, contraction);
  return located(node.location, [&] { return fold(contraction, extents); });
}

std::vector<WeightedProblem> read_sizes(const Node& list, const Contraction& contraction, Allowance& allowance) {
  // MinStride only enlarges the buffers of Tensile's client.
  constexpr std::string_view kForms[] = {"Exact", "Range", "MinStride"};
  std::vector<WeightedProblem> problems;
  for (const Node* item : list.items("ProblemSizes")) {
    for (const yaml::Entry& entry : item->entries("an item of ProblemSizes")) {
      const std::string_view form =
          kForms[located(entry.location, [&] { return choose("kind of size", entry.key, kForms); })];
      if (form == "Range") read_range(*entry.value, contraction, allowance, problems);
      if (form != "Exact") continue;
      allowance.spend(1, entry.location);
      problems.push_back(read_exact(*entry.value, contraction));
    }
  }
  return problems;
}

std::vector<WeightedProblem> default_sizes(const Contraction& contraction) {
  std::vector<WeightedProblem> problems;
  for (const std::int64_t size : {64, 128, 256, 448}) {
    const Extents extents{contraction.index_count == 3 ? Numbers{size, size, size} : Numbers{size, size, 1, size}};
    if (contraction.is_gemm)
      problems.push_back(located(contraction.location, [&] { return fold(contraction, extents); }));
  }
  return problems;
}

}  // namespace gemmsmith::config::tensile
