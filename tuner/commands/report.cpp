#include <memory>

#include "logic/error.hpp"
#include "tuner/cli/json.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/report/page.hpp"

namespace gemmsmith {
namespace {

struct ReportOptions {
  std::filesystem::path library, output;
  bool json = false;
};

void write_report(const ReportOptions& options) {
  std::vector<Table> tables;
  Json::Array architectures;
  for (const std::string& arch : library_architectures(options.library)) {
    tables.push_back(read_table(options.library, arch));
    architectures.emplace_back(arch);
  }
  if (tables.empty()) throw Error(ErrorKind::bad_library, "there is no library in {}", options.library.string());
  write_output_file(options.output, report::page(canonical(options.library).filename().string(), tables));
  if (options.json)
    return print_json(Json::Object{{"report", options.output.string()}, {"architectures", architectures}});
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
           {"--json", &options->json, "Print the result as JSON"}},
          [options] { write_report(*options); }};
}

}  // namespace gemmsmith
