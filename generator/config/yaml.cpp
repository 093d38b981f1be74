#include "generator/config/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "generator/config/limits.hpp"

namespace gemmsmith::config::yaml {
namespace {

using Kind = Node::Kind;

Error nested_too_deeply(const Location& location) {
  return location.error("the nesting is deeper than the limit of {} levels", kMaxNesting);
}

/// The parser reads a whole bracketed value before it reports any of it, so those limits are checked ahead of it.
/// Returns the place of a bracket that seems never to be closed.
std::optional<Location> check_brackets(std::string_view text, std::string_view file) {
  std::size_t depth = 0, opened_at = 0;
  Location here{file, 1}, opened = here;
  char previous = '\n';  // the last character that is not a space
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    const auto starts_a_value = [&] { return std::string_view("\n:-,?[{").find(previous) != std::string_view::npos; };
    if (letter == ' ' || letter == '\t') continue;
    if (letter == '\0') throw here.error("this is not text: it holds a zero byte");
    if (letter == '\n') {
      ++here.line;
    } else if (letter == '#' && (index == 0 || text[index - 1] <= ' ')) {
      index = std::min(text.find('\n', index), text.size()) - 1;
    } else if ((letter == '"' || letter == '\'') && starts_a_value()) {
      while (index + 1 < text.size() && text[index + 1] != '\n') {
        if (text[++index] == letter) break;
      }
    } else if (letter == '[' || letter == '{') {
      if (depth == 0) std::tie(opened_at, opened) = std::pair(index, here);
      if (++depth > kMaxNesting) throw nested_too_deeply(here);
    } else if ((letter == ']' || letter == '}') && depth > 0) {
      --depth;
    }
    if (depth > 0 && index - opened_at > kMaxBracketBytes) {
      throw opened.error("the bracket here is not closed within the limit of {} MiB", kMaxBracketBytes / kMiB);
    }
    previous = letter;
  }
  return depth > 0 ? std::optional(opened) : std::nullopt;
}

/// Text that is pasted from a page brings no-break spaces, and the fences of its code block.
void tidy_pasted_text(std::string& text) {
  for (std::size_t at = 0; (at = text.find("\xC2\xA0", at)) != std::string::npos;) {
    text[at++] = ' ';
    text[at] = '\0';
  }
  std::erase(text, '\0');
  for (std::size_t at = 0; (at = text.find("```", at)) != std::string::npos; ++at) {
    if (at == 0 || text[at - 1] == '\n') text[at] = '#';
  }
}

/// What the parser's own message leaves out, for the slips that people make most.
std::string_view hint_for(std::string_view text, std::size_t line) {
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  if (text.substr(0, text.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return " (YAML is indented with spaces, not tabs)";
  }
  return "";
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::pmr::memory_resource& memory, std::string_view file) : memory_(&memory), file_(file) {}

  Location at(const YAML::Mark& mark) const { return {file_, static_cast<std::size_t>(std::max(mark.line, 0)) + 1}; }
  const Node* take_document() { return std::exchange(finished_, {}).at(0); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray `,` or `]` the parser starts empty documents for ever.
    if (mark.pos == std::exchange(document_start_, mark.pos)) throw at(mark).error("malformed YAML: stray punctuation");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({Kind::null, at(mark)}, anchor, {}); }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor, const std::string& value) override {
    const std::span<const char> text = keep<char>(value);
    add({Kind::scalar, at(mark), {text.data(), text.size()}}, anchor, {});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (anchor >= anchors_.size() || anchors_[anchor].node == nullptr)
      throw at(mark).error("an alias refers to itself");
    const auto [node, extent] = anchors_[anchor];
    aliased_ += extent.values;
    if (aliased_ > kMaxAliasedValues) {
      throw at(mark).error("aliases expand to more than the limit of {} values", kMaxAliasedValues);
    }
    if (open_.size() + extent.depth > kMaxNesting) throw nested_too_deeply(at(mark));
    attach(node, extent);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  /// Of a node, with its aliases written out.
  struct Extent {
    std::size_t values = 1, depth = 0;
  };
  struct Anchored {
    const Node* node = nullptr;
    Extent extent;
  };
  struct Collection {
    Node node;
    YAML::anchor_t anchor;
    std::size_t first_child;
    Extent extent;
  };

  template <class T>
  std::span<const T> keep(std::span<const T> values) {
    T* const copy = memory_.allocate_object<T>(values.size());
    std::ranges::copy(values, copy);
    return {copy, values.size()};
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxNesting) throw nested_too_deeply(at(mark));
    open_.push_back({{kind, at(mark)}, anchor, finished_.size(), {}});
  }

  void close() {
    Collection collection = open_.back();
    open_.pop_back();
    collection.node.children = keep<const Node*>(std::span(finished_).subspan(collection.first_child));
    finished_.resize(collection.first_child);
    add(collection.node, collection.anchor, collection.extent);
  }

  void add(const Node& node, YAML::anchor_t anchor, Extent extent) {
    const Node* const kept = memory_.new_object<Node>(node);
    if (anchor != YAML::NullAnchor) {
      anchors_.resize(std::max(anchors_.size(), anchor + 1));
      anchors_[anchor] = {kept, extent};
    }
    attach(kept, extent);
  }

  void attach(const Node* node, Extent extent) {
    finished_.push_back(node);
    if (open_.empty()) return;
    Extent& parent = open_.back().extent;
    parent = {parent.values + extent.values, std::max(parent.depth, extent.depth + 1)};
  }

  std::pmr::polymorphic_allocator<> memory_;
  std::string_view file_;
  std::vector<Collection> open_;
  /// The children so far of all open collections.
  std::vector<const Node*> finished_;
  std::vector<Anchored> anchors_;
  std::size_t aliased_ = 0;
  int document_start_ = -1;
};

}  // namespace

std::string_view Node::text(std::string_view what) const {
  if (is_scalar()) return scalar;
  throw is_null() ? location.error("{} has no value", what) : location.error("{} must be a single value", what);
}

std::int64_t Node::integer(std::string_view what, std::int64_t least, std::int64_t most) const {
  const std::string_view value = text(what);
  return located(location, [&] { return parse_integer(what, value, least, most); });
}

bool Node::boolean(std::string_view what) const {
  const std::string_view value = text(what);
  return located(location, [&] { return parse_bool(what, value); });
}

std::span<const Node* const> Node::items(std::string_view what) const {
  if (!is_list() && !is_null()) throw location.error("{} must be a list", what);
  return children;
}

std::vector<Entry> Node::entries(std::string_view what) const {
  if (is_scalar()) throw location.error("{} must hold 'key: value' pairs, not {}", what, quote(scalar));
  if (is_list()) throw location.error("{} must hold 'key: value' pairs, not a list", what);
  std::vector<Entry> own, merged;
  for (std::size_t index = 0; index + 1 < children.size(); index += 2) {
    const Node &key = *children[index], &value = *children[index + 1];
    if (key.text("a key") != "<<") {
      own.push_back({key.scalar, &value, key.location});
      continue;
    }
    for (const Node* source : value.one_or_many()) std::ranges::copy(source->entries("<<"), std::back_inserter(merged));
  }
  if (merged.empty()) return own;
  std::set<std::string> present;
  for (const Entry& entry : own) present.insert(folded(entry.key));
  for (const Entry& entry : merged) {
    if (present.insert(folded(entry.key)).second) own.push_back(entry);
  }
  return own;
}

std::vector<const Node*> Node::one_or_many() const {
  if (is_list()) return {children.begin(), children.end()};
  return {this};
}

const Node* Node::find(std::string_view key) const {
  if (!is_map()) return nullptr;
  const Node* found = nullptr;
  for (const Entry& entry : entries(key)) {
    if (same_word(entry.key, key)) found = entry.value;
  }
  return found;
}

Stream::Stream(TextReader& reader) {
  std::optional<std::string> text = reader.read_all(kMaxYamlBytes);
  if (!text) {
    throw Error(ErrorKind::bad_input, "{}: the file is larger than the limit of {} MiB for YAML", reader.name(),
                kMaxYamlBytes / kMiB);
  }
  const std::optional<Location> unclosed = check_brackets(*text, reader.name());
  tidy_pasted_text(*text);
  std::istringstream input(std::move(*text));
  TreeBuilder builder(memory_, reader.name());
  try {
    for (YAML::Parser parser(input); parser.HandleNextDocument(builder);) {
      if (const Node* document = builder.take_document(); !document->is_null()) documents_.push_back(document);
    }
  } catch (const YAML::Exception& error) {
    const Location location = builder.at(error.mark);
    if (unclosed && unclosed->line <= location.line) throw unclosed->error("the bracket here is never closed");
    std::string message = error.msg;
    std::erase_if(message, [](char letter) { return letter < ' ' || letter > '~'; });
    throw location.error("malformed YAML: {}{}", message, hint_for(input.view(), location.line));
  }
}

}  // namespace gemmsmith::config::yaml
