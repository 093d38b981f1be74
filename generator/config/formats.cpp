#include "generator/config/formats.hpp"

#include "generator/config/own_reader.hpp"

namespace gemmsmith::config {

Config read_any_format(TextReader& reader, const Target& target) {
  const yaml::Stream stream(reader);
  if (stream.documents().empty()) throw Error(ErrorKind::bad_input, "{}: the file is empty", reader.name());
  return read_own_yaml(stream.documents(), target);
}

}  // namespace gemmsmith::config
