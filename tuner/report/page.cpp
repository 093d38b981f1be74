#include "tuner/report/page.hpp"

#include <algorithm>
#include <map>

#include "logic/gemm/settings.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/report/roofline.hpp"

namespace gemmsmith::report {
namespace {

// Braces are doubled, as this is a format.
constexpr char kStyle[] = R"(
:root {{ color-scheme: light dark; --ink: #1c2330; --soft: #5c6675; --line: #dde2e9; --card: #f4f6f9; --page: #fff;
         --accent: #1667d9; --before: #9aa5b4 }}
@media (prefers-color-scheme: dark) {{
  :root {{ --ink: #e6eaf0; --soft: #9aa5b4; --line: #313946; --card: #1d232d; --page: #13171e; --accent: #62a3ff;
           --before: #6b7686 }}
}}
body {{ max-width: 1120px; margin: 0 auto; padding: 24px; font: 14px/1.45 system-ui, sans-serif; color: var(--ink);
        background: var(--page) }}
h1, h2, h3 {{ overflow-wrap: anywhere }}
h1 {{ font-size: 24px; margin: 0 }}
h2 {{ font-size: 19px; margin: 20px 0 0; padding-bottom: 4px; border-bottom: 1px solid var(--line) }}
h3 {{ font-size: 16px; margin: 20px 0 4px }}
p, figcaption, small {{ color: var(--soft); margin: 4px 0 }}
.cards {{ display: flex; flex-wrap: wrap; gap: 12px; margin: 12px 0 }}
.cards div {{ flex: 1 1 150px; padding: 10px 14px; border-radius: 8px; background: var(--card); color: var(--soft) }}
.cards b {{ display: block; font-size: 22px; color: var(--ink) }}
figure {{ margin: 12px 0 }}
svg {{ width: 100% }}
svg text {{ font-size: 11px; fill: var(--soft) }}
.grid {{ stroke: var(--line) }}
.roof {{ stroke: var(--ink); stroke-width: 1.5; fill: none }}
.gain, .untuned {{ stroke: var(--before); fill: none }}
.tuned {{ fill: var(--accent); fill-opacity: .85 }}
.scroll {{ overflow: auto; max-height: 80vh }}
table {{ width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }}
th, td {{ padding: 4px 8px; text-align: right; border-bottom: 1px solid var(--line) }}
th {{ position: sticky; top: 0; background: var(--page); color: var(--soft); font-weight: 600 }}
.text {{ text-align: left }}
small {{ display: block; margin: 0; white-space: normal }}
code {{ font-size: 12px }}
.bars {{ width: 110px; min-width: 110px }}
.bars i {{ display: block; height: 5px; margin: 2px 0; border-radius: 2px; background: var(--accent) }}
.bars .before {{ background: var(--before) }}
)";

std::string time_text(double seconds) { return seconds > 0 ? format_seconds(seconds) : "unknown"; }

/// What tells a problem from others of its size.
std::string details(const Problem& problem) {
  const Problem packed = with_packed_layouts(problem);
  std::string text;
  const auto add = [&](bool applies, std::string_view word) {
    if (applies) text += fmt::format("{}{}", text.empty() ? "" : ", ", word);
  };
  add(std::tie(problem.a.ld, problem.b.ld, problem.c.ld, problem.d.ld) !=
          std::tie(packed.a.ld, packed.b.ld, packed.c.ld, packed.d.ld),
      fmt::format("ld {} {} {} {}", problem.a.ld, problem.b.ld, problem.c.ld, problem.d.ld));
  for (const std::string& setting : describe_settings(problem)) add(true, setting);
  add(problem.expected_group_size != 0, fmt::format("groups of about {}", problem.expected_group_size));
  return text;
}

Html heading(const Source& source) {
  if (source.origin == Origin::measured) return html("<h3>Measured on {}</h3>", source.device);
  if (source.origin == Origin::modelled) {
    return html(
        "<h3>Modelled</h3><p>A model of the GPU chose these kernels and gave these times. No GPU ran them.</p>");
  }
  return html(
      "<h3>Imported{}</h3><p>These choices were tuned elsewhere, for other kernels. The times are modelled, not "
      "measured, and the model never rates a choice above its own.</p>",
      source.device.empty() ? "" : " from " + source.device);
}

Html totals(const Source& source) {
  const auto compared = static_cast<std::size_t>(std::ranges::count_if(source.rows, &Row::is_compared));
  Html cards = html("<div><b>{}</b>tuned sizes</div>", source.rows.size());
  if (source.total_untuned_seconds > 0 && source.origin != Origin::imported) {
    const double saved = source.total_untuned_seconds - source.total_seconds;
    const std::string scope = compared == source.rows.size() ? "workload" : counted(compared, "compared size");
    cards += html("<div><b>{}</b>{}, untuned</div><div><b>{}</b>{}, tuned</div>",
                  format_seconds(source.total_untuned_seconds), scope, format_seconds(source.total_seconds), scope);
    cards +=
        html("<div><b>{} ({:.1f}%)</b>total time {}, {}</div>", format_seconds(std::abs(saved)),
             100 * std::abs(saved) / source.total_untuned_seconds, saved < 0 ? "lost" : "saved", name(source.origin));
  }
  return html(R"(<div class="cards">{}</div>)", cards);
}

Html shape_row(const Row& row) {
  const TunedEntry& entry = *row.entry;
  const double longest = std::max(row.seconds, row.untuned_seconds);
  const Html comparison =
      row.is_compared()
          ? html(
                R"(<td>{:.2f}&times;<td class="bars"><i class="before" style="width:{:.0f}%"></i><i style="width:{:.0f}%"></i>)",
                row.untuned_seconds / row.seconds, 100 * row.untuned_seconds / longest, 100 * row.seconds / longest)
          : html("<td><td>");
  std::string options = entry.options.split_k > 1 ? fmt::format("split_k {} ", entry.options.split_k) : "";
  if (entry.options.tile_group > 0) options += fmt::format("tile_group {}", entry.options.tile_group);
  return html(R"(<tr><td class="text">{}<small>{}</small><td>{:.10g}<td>{}<td>{}{}<td>{})"
              R"(<td class="text"><code>{}</code><small>{}</small><td class="text">{})"
              "\n",
              to_string(entry.problem), details(entry.problem), entry.calls, time_text(row.untuned_seconds),
              time_text(row.seconds), comparison,
              row.seconds > 0 ? fmt::format("{:.1f}", entry.problem.flops() / row.seconds / 1e12) : "", entry.kernel,
              options, name(entry.origin));
}

Html shape_table(const Source& source) {
  Html rows;
  for (const Row& row : source.rows) rows += shape_row(row);
  return html(R"(<div class="scroll"><table><tr><th class="text">Shape<th>Calls<th>Untuned<th>Tuned<th>Speed-up<th>)"
              R"(<th>TFLOP/s<th class="text">Kernel<th class="text">Origin{}</table></div>)",
              rows);
}

Html kernel_table(const Table& table) {
  struct Use {
    std::size_t sizes = 0;
    double calls = 0;
  };
  std::map<std::string_view, Use> uses;
  double all_calls = 0;
  for (const TunedEntry& entry : table.tuned) {
    ++uses[entry.kernel].sizes;
    uses[entry.kernel].calls += entry.calls;
    all_calls += entry.calls;
  }
  std::vector<const Kernel*> kernels;
  kernels.reserve(table.kernels.size());
  for (const Kernel& kernel : table.kernels) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater{}, [&](const Kernel* kernel) { return uses[kernel->name].calls; });

  Html rows;
  for (const Kernel* kernel : kernels) {
    const Use& use = uses[kernel->name];
    const double share = all_calls > 0 ? 100 * use.calls / all_calls : 0;
    rows += html(R"(<tr><td class="text"><code>{0}</code><td>{1}&times;{2}<td>{3:.1f} KiB<td>{4}<td>{5:.1f}%)"
                 R"(<td class="bars"><i style="width:{5:.0f}%"></i>)"
                 "\n",
                 kernel->name, kernel->waves.m, kernel->waves.n, kernel->lds_bytes / 1024.0, use.sizes, share);
  }
  return html(
      R"(<h3>Kernel use</h3><p>Kernels that win no tuned size serve the sizes that were not tuned.</p>)"
      R"(<div class="scroll"><table><tr><th class="text">Kernel<th>Waves<th>LDS<th>Sizes won<th>Share of calls<th>{}</table></div>)",
      rows);
}

Html section(const Table& table) {
  const Hardware& hardware = hardware_for(table.arch);
  Html body = html("<h2>{}: {}, {}</h2>", table.arch, counted(table.kernels.size(), "kernel"),
                   counted(table.tuned.size(), "tuned size"));
  if (!table.ranges.empty()) {
    body += html("<p>It also has entries for {} of sizes, which <code>gemmsmith export</code> lists.</p>",
                 counted(table.ranges.size(), "range"));
  } else if (table.tuned.empty()) {
    body += html("<p>This library is untuned: the cost model chooses for every size.</p>");
  }
  for (const Source& source : sources_of(table, hardware)) {
    body += html("{}\n{}\n{}\n{}\n", heading(source), totals(source), roofline(source, hardware), shape_table(source));
  }
  return body += kernel_table(table);
}

}  // namespace

std::string page(std::string_view title, std::span<const Table> tables) {
  Html body;
  for (const Table& table : tables) body += html("<section>{}</section>\n", section(table));
  return html(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Gemmsmith: {0}</title>
<style>{1}</style>
<h1>Gemmsmith: {0}</h1>
{2}</html>
)",
              title, html(kStyle), body)
      .text();
}

}  // namespace gemmsmith::report
