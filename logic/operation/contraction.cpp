// Every product is first written in index notation: a label for each dimension of each operand.

#include "logic/operation/contraction.hpp"

#include <algorithm>
#include <map>

#include "logic/base/error.hpp"
#include "logic/operation/common_dimensions.hpp"

namespace gemmsmith {
namespace {

/// A letter of the notation, or a number for an index that the caller did not name.
using Label = int;
using Labels = std::vector<Label>;
constexpr Label kFirstUnnamed = 256;

struct Term {
  Role role;
  TensorDescriptor tensor;
  Labels labels;
};

std::string label_name(Label label) {
  return label < kFirstUnnamed ? fmt::format("index '{}'", static_cast<char>(label))
                               : fmt::format("batch dimension {}", label - kFirstUnnamed);
}

bool has_label(const Labels& labels, Label label) { return std::ranges::find(labels, label) != labels.end(); }

Labels labels_of(std::string_view letters) { return {letters.begin(), letters.end()}; }

std::vector<Term> gemm_terms(const Operation& operation) {
  std::vector<Term> terms;
  for (const auto& [role, letters] : {std::pair(Role::d, "mn"), {Role::a, "mk"}, {Role::b, "kn"}}) {
    Term term{role, tensor_in_memory(operation, role), labels_of(letters)};
    if (term.tensor.rank() < 2 || (!terms.empty() && term.tensor.rank() > terms.front().tensor.rank())) {
      throw Error(ErrorKind::bad_input, "{} is {}, but needs rows, columns and at most D's batch dimensions",
                  name(role), to_string(term.tensor));
    }
    for (std::size_t batch = 2; batch < term.tensor.rank(); ++batch) {
      term.labels.push_back(kFirstUnnamed + static_cast<Label>(batch));
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

std::vector<Term> notation_terms(const Operation& operation) {
  std::string text = operation.notation;
  std::erase(text, ' ');
  const std::size_t comma = text.find(',');
  const std::size_t arrow = text.find("->");
  const auto refuse = [&](std::string_view cause) {
    return Error(ErrorKind::bad_input, "the notation '{}' {}", operation.notation, cause);
  };
  if (arrow == std::string::npos || comma > arrow) throw refuse("does not look like 'mk,kn->mn'");
  const Labels a = labels_of(text.substr(0, comma));
  const Labels b = labels_of(text.substr(comma + 1, arrow - comma - 1));
  const Labels d = labels_of(text.substr(arrow + 2));
  const auto is_letter = [](Label label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); };
  for (const Labels& labels : {a, b, d}) {
    if (!std::ranges::all_of(labels, is_letter)) throw refuse("must have two inputs, and a letter for each index");
  }
  for (const Label label : d) {
    if (std::ranges::count(d, label) > 1) throw refuse(fmt::format("repeats {} in the output", label_name(label)));
    if (!has_label(a, label) && !has_label(b, label))
      throw refuse(fmt::format("has {} in no input", label_name(label)));
  }
  return {{Role::d, operation.tensor(Role::d), d},
          {Role::a, operation.tensor(Role::a), a},
          {Role::b, operation.tensor(Role::b), b}};
}

std::vector<Term> convolution_terms(const Operation& operation) {
  const TensorDescriptor& input = operation.tensor(Role::a);
  const TensorDescriptor& filter = operation.tensor(Role::b);
  const TensorDescriptor& output = operation.tensor(Role::d);
  for (const Role role : {Role::a, Role::b, Role::d}) {
    const std::size_t rank = operation.tensor(role).rank();
    if (rank < 3 || rank > 5 || rank != operation.strides.size() + 2) {
      throw Error(ErrorKind::bad_input,
                  "a convolution's tensors need rank 3 to 5, two more than its {} spatial dimensions, but {} is {}",
                  operation.strides.size(), name(role), to_string(operation.tensor(role)));
    }
  }
  const Shape taps(filter.sizes().begin() + 2, filter.sizes().end());
  const TensorDescriptor windows = window_view(input, taps, operation.strides, operation.dilations);
  Shape expected = windows.with_rank(input.rank()).sizes();
  expected[1] = filter.sizes()[0];
  if (output.sizes() != expected || filter.sizes()[1] != input.sizes()[1]) {
    throw Error(ErrorKind::bad_input, "convolving {} needs a filter of {} channels and an output {}, not {} and {}",
                to_string(input.sizes()), input.sizes()[1], to_string(expected), to_string(filter.sizes()),
                to_string(output.sizes()));
  }
  const std::string positions = std::string("opq").substr(0, taps.size());
  const std::string offsets = std::string("rst").substr(0, taps.size());
  return {{Role::d, output, labels_of("nk" + positions)},
          {Role::a, windows, labels_of("nc" + positions + offsets)},
          {Role::b, filter, labels_of("kc" + offsets)}};
}

/// C, aux, the bias and the scales are indexed like D, with trailing dimensions of size 1 left out if the caller likes.
Term term_like_output(const Operation& operation, Role role, const Term& output) {
  TensorDescriptor tensor = tensor_in_memory(operation, role);
  const bool runs_along_second = (operation.kind == OperationKind::gemm && info(role).axes == Axes::n) ||
                                 (operation.kind == OperationKind::convolution && !info(role).is_matrix());
  if (runs_along_second && tensor.rank() == 1) tensor = tensor.appended(1).reversed();
  const std::size_t rank = output.labels.size();
  const auto broadcasts = [](std::int64_t size, std::int64_t full) { return size == 1 || size == full; };
  if (tensor.rank() < rank && output.tensor.rank() == rank) {
    const TensorDescriptor padded = tensor.with_rank(rank);
    if (std::ranges::equal(padded.sizes(), output.tensor.sizes(), broadcasts)) tensor = padded;
  }
  return {role, tensor, output.labels};
}

/// The axes that each index is made of, fastest first. An index has several when an operand cuts it up.
class IndexSpace {
 public:
  /// The output comes first.
  explicit IndexSpace(const std::vector<Term>& terms) : output_(terms.front().labels) {
    std::vector<const Term*> reshaped;
    std::vector<const Term*> plain;
    for (const Term& term : terms) (term.tensor.rank() == term.labels.size() ? plain : reshaped).push_back(&term);
    for (const Term* term : plain) learn_sizes(*term);
    for (const Term* term : plain) add_plain(*term);
    for (const Term* term : reshaped) add_reshaped(*term);
  }

  std::vector<Axis> axes() const {
    std::vector<Axis> all;
    for (const auto& [label, parts] : parts_) {
      std::ranges::copy_if(parts, std::back_inserter(all), [](const Axis& axis) { return axis.size != 1; });
    }
    return all;
  }

 private:
  void define(Label label, std::int64_t size) { parts_[label] = {Axis{size, !has_label(output_, label)}}; }

  void learn_sizes(const Term& term) {
    for (std::size_t dimension = 0; dimension < term.labels.size(); ++dimension) {
      const Label label = term.labels[dimension];
      const std::int64_t size = term.tensor.sizes()[dimension];
      if (!parts_.contains(label)) define(label, size);
      // A mismatch of matrix sizes is far likelier a mistake than a wish to broadcast.
      const bool broadcasts = size == 1 && (label >= kFirstUnnamed || !info(term.role).is_factor());
      if (const std::int64_t known = parts_[label].front().size; size != known && !broadcasts) {
        throw Error(ErrorKind::bad_input, "{} has size {} in {}, which is {}, but {} elsewhere", label_name(label),
                    size, name(term.role), to_string(term.tensor), known);
      }
    }
  }

  void add_plain(const Term& term) {
    for (std::size_t dimension = 0; dimension < term.labels.size(); ++dimension) {
      if (term.tensor.sizes()[dimension] == 1) continue;
      // An index that is repeated walks a diagonal.
      parts_[term.labels[dimension]].front().strides[term.role] += term.tensor.strides()[dimension];
    }
  }

  Shape part_sizes(const Term& term) const {
    Shape sizes;
    for (const Label label : term.labels) {
      if (std::ranges::count(term.labels, label) > 1 || !parts_.contains(label)) {
        throw Error(ErrorKind::bad_input, "{} has {} indices, but is {}", name(term.role), term.labels.size(),
                    to_string(term.tensor));
      }
      for (const Axis& part : parts_.at(label)) sizes.push_back(part.size);
    }
    return sizes;
  }

  /// Lines up a tensor of another shape with its indices, whose sizes the other operands have given.
  void add_reshaped(const Term& term) {
    const Shape sizes = part_sizes(term);
    if (element_count(sizes) != term.tensor.logical_elements()) {
      throw Error(ErrorKind::bad_input, "{} is {}, but its indices make {}", name(term.role), to_string(term.tensor),
                  to_string(sizes));
    }
    if (element_count(sizes) == 0) return;
    const TensorDescriptor tensor = term.tensor.simplified();
    const std::optional<CommonDimensions> common = common_dimensions(sizes, tensor.sizes());
    if (!common) {
      throw Error(ErrorKind::unsupported, "{} is {}, which has no common dimensions with its indices, {}",
                  name(term.role), to_string(term.tensor), to_string(sizes));
    }
    const Shape strides = split_strides(tensor.strides(), common->second, common->sizes);
    std::size_t whole = 0;
    for (const Label label : term.labels) {
      std::vector<Axis> pieces;
      for (Axis axis : parts_[label]) {
        for (std::size_t piece = common->first[whole]; piece < common->first[whole + 1]; ++piece) {
          axis.size = common->sizes[piece];
          axis.strides[term.role] = strides[piece];
          pieces.push_back(axis);
          for (std::int64_t& stride : axis.strides.items) stride *= axis.size;
        }
        ++whole;
      }
      parts_[label] = std::move(pieces);
    }
  }

  Labels output_;
  std::map<Label, std::vector<Axis>> parts_;
};

}  // namespace

std::vector<Axis> contraction_axes(const Operation& operation) {
  std::vector<Term> terms = operation.kind == OperationKind::gemm          ? gemm_terms(operation)
                            : operation.kind == OperationKind::contraction ? notation_terms(operation)
                                                                           : convolution_terms(operation);
  for (const Role role : kRoles) {
    if (!operation.has(role) || info(role).is_factor() || role == Role::d) continue;
    if (operation.tensor(role).logical_elements() != 1)
      terms.push_back(term_like_output(operation, role, terms.front()));
  }
  if (operation.row_major_reshape) {
    for (Term& term : terms) {
      term.tensor = term.tensor.reversed();
      std::ranges::reverse(term.labels);
    }
  }
  std::vector<Axis> axes = IndexSpace(terms).axes();
  if (!operation.has(Role::c)) {
    for (Axis& axis : axes) axis.strides[Role::c] = axis.strides[Role::d];
  }
  return axes;
}

Reorder lined_up_reorder(const Operation& operation) {
  TensorDescriptor source = operation.tensor(Role::a);
  TensorDescriptor destination = operation.tensor(Role::d);
  if (source.logical_elements() != destination.logical_elements()) {
    throw Error(ErrorKind::bad_input, "a reorder needs as many elements in {} as in {}", to_string(source),
                to_string(destination));
  }
  source = (operation.row_major_reshape ? source.reversed() : source).simplified();
  destination = (operation.row_major_reshape ? destination.reversed() : destination).simplified();
  const std::optional<CommonDimensions> common = common_dimensions(source.sizes(), destination.sizes());
  if (!common) {
    throw Error(ErrorKind::unsupported, "{} and {} have no common dimensions: reorder through a packed tensor",
                to_string(operation.tensor(Role::a)), to_string(operation.tensor(Role::d)));
  }
  const Shape from = split_strides(source.strides(), common->first, common->sizes);
  const Shape to = split_strides(destination.strides(), common->second, common->sizes);
  Reorder reorder{source.type(), destination.type()};
  for (std::size_t axis = 0; axis < from.size(); ++axis)
    reorder.axes.push_back({common->sizes[axis], from[axis], to[axis]});
  check(reorder);
  return reorder;
}

TensorDescriptor window_view(const TensorDescriptor& input, const Shape& taps, const Shape& strides,
                             const Shape& dilations) {
  if (input.rank() != taps.size() + 2 || strides.size() != taps.size() || dilations.size() != taps.size()) {
    throw Error(ErrorKind::bad_input, "a window needs a size, stride and dilation for each spatial dimension of {}",
                to_string(input));
  }
  Shape sizes = input.sizes();
  Shape steps = input.strides();
  for (std::size_t spatial = 0; spatial < taps.size(); ++spatial) {
    const std::int64_t length = input.sizes()[spatial + 2];
    const std::int64_t step = input.strides()[spatial + 2];
    const std::int64_t gaps = taps[spatial] - 1;
    if (strides[spatial] < 1 || dilations[spatial] < 1) {
      throw Error(ErrorKind::bad_input, "a convolution's strides and dilations must be at least 1");
    }
    if (gaps < 0 || length < 1 || gaps > (length - 1) / dilations[spatial]) {
      throw Error(ErrorKind::bad_input, "a filter of {} taps with dilation {} does not fit in {} elements",
                  taps[spatial], dilations[spatial], length);
    }
    const std::int64_t moves = (length - 1 - gaps * dilations[spatial]) / strides[spatial];
    sizes[spatial + 2] = moves + 1;
    steps[spatial + 2] = moves == 0 ? 0 : step * strides[spatial];
    sizes.push_back(taps[spatial]);
    steps.push_back(gaps == 0 ? 0 : step * dilations[spatial]);
  }
  return {input.type(), std::move(sizes), std::move(steps), input.offset()};
}

}  // namespace gemmsmith
