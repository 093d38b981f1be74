#include "generator/config/formats.hpp"

#include <algorithm>

#include "generator/config/logs/log_lines.hpp"
#include "generator/config/logs/readers.hpp"
#include "generator/config/logs/result_table.hpp"
#include "generator/config/own_reader.hpp"
#include "generator/config/tensile/readers.hpp"

namespace gemmsmith::config {
namespace {

/// How much of a file decides its format. What this does not settle is a log, whose first call may come late.
constexpr std::size_t kSampleBytes = std::size_t{256} * 1024;

enum class Syntax : std::uint8_t { yaml, csv, log };

/// Whether the line starts with a key that only our YAML, or Tensile's, has.
bool has_telling_key(std::string_view line) {
  if (line.find(':') == std::string_view::npos) return false;
  std::string key(line.substr(0, line.find(':')));
  std::erase_if(key, [](char letter) { return std::string_view("{[\"'").find(letter) != std::string_view::npos; });
  return same_word(key, "problems") || same_word(key, "MinimumRequiredVersion") || find_word(key, tensile::kConfigKeys);
}

/// Whether the line could be part of our YAML with its first key misspelt or missing, or of a profile in block style.
bool has_familiar_key(std::string_view line) {
  constexpr std::string_view kKeys[] = {"types",    "trans", "sizes", "search", "function", "rocblas_function",
                                        "Solutions"};
  const std::vector<std::string_view> words = words_between(line.substr(0, line.rfind(':')), " \t:,-[{\"'");
  return line.find(':') != std::string_view::npos && std::ranges::any_of(words, [&](std::string_view word) {
           return find_word(word, kKeys) || folded(word).starts_with("probl");
         });
}

bool could_start_yaml(std::string_view line) {
  const std::string_view key = line.substr(0, line.find(':'));
  return line.find_first_of("-[{%`") == 0 ||
         (key.size() < line.size() && key.find_first_of(" (") == std::string_view::npos);
}

Syntax syntax_of(TextReader& reader) {
  const std::string_view sample = reader.peek(kSampleBytes);
  const auto not_text = [&] {
    return Error(ErrorKind::bad_input, "{}: this is not a text file; unpack it, or save it as CSV", reader.name());
  };
  // An archive may hold text as it is.
  const std::size_t first_zero = sample.find('\0');
  if (first_zero < 16 || sample.starts_with("\x1F\x8B") || sample.starts_with("PK\3\4")) throw not_text();
  std::string_view first;
  bool has_commented_header = false, looks_familiar = false;
  ResultTable table;
  for (const std::string_view line : split(sample, '\n')) {
    if (line.starts_with('#')) has_commented_header |= is_csv_header(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (has_telling_key(line)) return Syntax::yaml;
    if (table.read_header(line) || table.read_row(line)) return Syntax::log;
    if (is_csv_header(line)) return Syntax::csv;
    if (parse_log_line(line)) return Syntax::log;
    looks_familiar |= has_familiar_key(line);
    if (first.empty()) first = line;
  }
  if (first_zero != std::string_view::npos) throw not_text();
  if (first.empty()) return Syntax::yaml;
  // A short file with a misspelt key deserves YAML's message. A long one without any known key is a program's output.
  if (looks_familiar && could_start_yaml(first) && sample.size() < kSampleBytes) return Syntax::yaml;
  return has_commented_header ? Syntax::csv : Syntax::log;
}

Config read_yaml(TextReader& reader, const Target& target) {
  const yaml::Stream stream(reader);
  if (stream.documents().empty()) throw Error(ErrorKind::bad_input, "{}: the file is empty", reader.name());
  const yaml::Node& first = *stream.documents().front();
  const bool is_tensile_config =
      first.find("problems") == nullptr &&
      std::ranges::any_of(tensile::kConfigKeys, [&](std::string_view key) { return first.find(key) != nullptr; });
  if (is_tensile_config || tensile::is_library_logic(first) || is_profile(first)) {
    if (stream.documents().size() > 1) throw stream.documents()[1]->location.error("a second document starts here");
    if (tensile::is_library_logic(first)) return tensile::read_library_logic(first, target);
    return is_tensile_config ? tensile::read_benchmark_config(first, target) : read_profile(first, target);
  }
  return read_own_yaml(stream.documents(), target);
}

}  // namespace

Config read_any_format(TextReader& reader, const Target& target) {
  const Syntax syntax = syntax_of(reader);
  if (syntax == Syntax::yaml) return read_yaml(reader, target);
  return syntax == Syntax::csv ? read_csv(reader, target) : read_log(reader, target);
}

}  // namespace gemmsmith::config
