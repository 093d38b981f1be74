#include <fmt/core.h>

#include <memory>

#include "tuner/cli/json.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/commands/shared_options.hpp"
#include "tuner/library/tables.hpp"
#include "tuner/report/page.hpp"

namespace gemmsmith {
namespace {

struct ReportOptions {
  std::filesystem::path library, output;
  bool json = false;
};

void write_report(const ReportOptions& options) {
  const std::vector<Table> tables = read_tables(options.library);
  Json architectures = Json::array();
  for (const Table& table : tables) architectures.emplace_back(table.arch);
  write_output_file(options.output, report::page(canonical(options.library).filename().string(), tables));
  if (options.json) return print_json({{"report", options.output.string()}, {"architectures", architectures}});
  fmt::print("Wrote {}\n", options.output.string());
}

}  // namespace

Command report_command() {
  const auto options = std::make_shared<ReportOptions>();
  return {"report",
          "Write one HTML page on a library: roofline, gains, kernel use and origins",
          "gemmsmith report my-library -o report.html",
          {{"DIR", &options->library, "The library's folder", Presence::required},
           {"-o,--output FILE", &options->output, "The HTML file to write", Presence::required},
           json_option(options->json)},
          [options] { write_report(*options); }};
}

}  // namespace gemmsmith
