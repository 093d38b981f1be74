#include "logic/launch_plan.hpp"

#include "logic/error.hpp"

namespace gemmsmith {

const LaunchPlanner& launch_planner(const Hardware& hardware) {
  throw Error(ErrorKind::unsupported, "there is no launch planner for {}", hardware.arch);
}

}  // namespace gemmsmith
