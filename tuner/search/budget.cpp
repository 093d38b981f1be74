#include "tuner/search/budget.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <string>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

struct TimeUnit {
  std::string_view name;
  double seconds;
};
constexpr TimeUnit kTimeUnits[] = {{"ms", 1e-3},   {"s", 1},        {"sec", 1},      {"seconds", 1},
                                   {"m", 60},      {"min", 60},     {"minutes", 60}, {"h", 3600},
                                   {"hour", 3600}, {"hours", 3600}, {"d", 86400}};

}  // namespace

double parse_duration(std::string_view text) {
  std::string plain;
  for (const unsigned char letter : text) {
    if (letter != ' ') plain += static_cast<char>(std::tolower(letter));
  }
  if (plain.find_first_not_of("0123456789.") == std::string::npos) plain += 's';
  double total = 0;
  for (std::string_view rest = plain; !rest.empty();) {
    const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
    rest.remove_prefix(number.size());
    const std::string_view unit_name = rest.substr(0, rest.find_first_of("0123456789."));
    rest.remove_prefix(unit_name.size());
    double count = 0;
    const auto [end, status] = std::from_chars(number.data(), number.data() + number.size(), count);
    const TimeUnit* unit = std::ranges::find(kTimeUnits, unit_name, &TimeUnit::name);
    if (status != std::errc{} || end != number.data() + number.size() || unit == std::end(kTimeUnits)) {
      throw Error(ErrorKind::bad_input, "'{}' is not a length of time, such as 90s, 10m or 1h30m", text);
    }
    total += count * unit->seconds;
  }
  if (total == 0) throw Error(ErrorKind::bad_input, "a budget of '{}' leaves no time", text);
  return total;
}

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace gemmsmith
