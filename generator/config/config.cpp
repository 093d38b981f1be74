#include "generator/config/config.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "generator/config/formats.hpp"

namespace gemmsmith {

Config read_config(const std::filesystem::path& file, const Hardware& hardware, std::span<const GemmTypes> all_types,
                   std::optional<GemmTypes> csv_types) {
  std::error_code ignored;
  if (is_directory(file, ignored)) throw Error(ErrorKind::bad_input, "{}: is a folder, not a file", file.string());
  std::ifstream input(file, std::ios::binary);
  if (!input) throw Error(ErrorKind::bad_input, "cannot read {}: {}", file.string(), std::strerror(errno));
  config::TextReader reader(input, file.string(), is_regular_file(file, ignored) ? file_size(file, ignored) : 0);
  return config::read_any_format(reader, {hardware, all_types, csv_types});
}

void merge_into(Config& config, Config more) {
  config::ConfigBuilder builder;
  for (Config* part : {&config, &more}) {
    for (ProblemGroup& group : part->groups) builder.add(std::move(group));
    for (std::string& note : part->notes) builder.note(std::move(note));
  }
  config = std::move(builder).finish();
}

}  // namespace gemmsmith
