#pragma once

namespace gemmsmith::hopper {

/// The parameters of a Hopper kernel beyond its types, tile and waves.
struct Traits {
  int stages = 0;

  void fields(auto&& visit) { visit("stages", stages); }
  bool operator==(const Traits&) const = default;
};

}  // namespace gemmsmith::hopper
