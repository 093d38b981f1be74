#include "generator/config/config.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "generator/config/formats.hpp"

namespace gemmsmith {
namespace {

template <class Change>
void change_paths(Config& config, const Change& change) {
  const auto apply = [&](KernelRequest& request) {
    if (!request.assembly.empty()) request.assembly = change(request.assembly).string();
  };
  for (ProblemGroup& group : config.groups) {
    std::ranges::for_each(group.requests, apply);
    std::ranges::for_each(group.winners, apply, &KnownWinner::request);
  }
}

}  // namespace

Config read_config(const std::filesystem::path& file, const Hardware& hardware, std::span<const GemmTypes> all_types,
                   const CsvMeaning& csv) {
  std::error_code ignored;
  if (is_directory(file, ignored)) throw Error(ErrorKind::bad_input, "{}: is a folder, not a file", file.string());
  std::ifstream input(file, std::ios::binary);
  if (!input) throw Error(ErrorKind::bad_input, "cannot read {}: {}", file.string(), std::strerror(errno));
  config::TextReader reader(input, file.string(), is_regular_file(file, ignored) ? file_size(file, ignored) : 0);
  Config config = config::read_any_format(reader, {hardware, all_types, csv});
  change_paths(config, [&](const std::string& path) { return file.parent_path() / path; });
  return config;
}

void relocate(Config& config, const std::filesystem::path& folder) {
  change_paths(config, [&](const std::string& path) {
    return proximate(std::filesystem::absolute(path), std::filesystem::current_path() / folder);
  });
}

void merge_into(Config& config, Config more) {
  if (config.groups.empty() && config.notes.empty()) {
    config = std::move(more);
    return;
  }
  config::ConfigBuilder builder;
  for (Config* part : {&config, &more}) {
    for (ProblemGroup& group : part->groups) builder.add(std::move(group));
    for (std::string& note : part->notes) builder.note(std::move(note));
  }
  config = std::move(builder).finish();
}

}  // namespace gemmsmith
