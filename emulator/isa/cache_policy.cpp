#include "emulator/isa/cache_policy.hpp"

namespace gemmsmith::emu {
namespace {

bool has_device_scope(const Instruction& instruction) {
  const auto has = [&](std::string_view modifier) { return instruction.text.find(modifier) != std::string::npos; };
  return has(" sc1") || has("SCOPE_DEV") || has("SCOPE_SYS");
}

}  // namespace

bool take_cache_policy(Decoding& decoding, Transfer& transfer) {
  Syntax& syntax = decoding.syntax;
  const bool glc = syntax.take_flag("glc");
  const bool dlc = syntax.take_flag("dlc");
  const bool sc0 = syntax.take_flag("sc0");
  const bool slc = syntax.take_flag("slc");
  const std::string_view hint = syntax.take("th").value_or("");
  for (const std::string_view modifier : {"scc", "sc1", "scope"}) syntax.take(modifier);

  transfer.streams = syntax.take_flag("nt") || slc || hint.ends_with("_NT");
  // On gfx10, glc passes only the first cache, and dlc the second.
  transfer.device_scope = has_device_scope(decoding.instruction) || (glc && (dlc || !is_gfx10(decoding.family()))) ||
                          transfer.direction == Transfer::Direction::atomic;
  return transfer.direction == Transfer::Direction::atomic && (glc || sc0 || hint.ends_with("RETURN"));
}

std::optional<Transfer> parse_cache_control(std::string_view name, Decoding& decoding) {
  if (!name.starts_with("wb") && !name.starts_with("inv") && !name.ends_with("_inv")) return std::nullopt;
  Transfer transfer;
  const bool device_scope = has_device_scope(decoding.instruction);
  decoding.syntax.take_all();
  if (device_scope && name.starts_with("wb")) transfer.control |= Transfer::kWritesBack;
  if (name.starts_with("wbinvl1") || (device_scope && name.ends_with("inv")))
    transfer.control |= Transfer::kInvalidates;
  if (name == "gl0_inv") transfer.control |= Transfer::kInvalidatesFirst;
  if (name == "gl1_inv") transfer.control |= Transfer::kInvalidatesSecond;
  return transfer;
}

}  // namespace gemmsmith::emu
