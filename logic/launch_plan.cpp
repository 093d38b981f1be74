#include "logic/launch_plan.hpp"

#include "logic/error.hpp"
#include "logic/hopper/planner.hpp"

namespace gemmsmith {

const LaunchPlanner& launch_planner(const Hardware& hardware) {
  if (!hardware.is_amd()) return hopper::launch_planner();
  throw Error(ErrorKind::unsupported, "there is no launch planner for {}", hardware.arch);
}

}  // namespace gemmsmith
