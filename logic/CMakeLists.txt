gemmsmith_module(logic
  SOURCES
    amdgpu/cost.cpp
    data_type.cpp
    hardware.cpp
    hopper/arguments.cpp
    hopper/planner.cpp
    kernel.cpp
    launch_plan.cpp
    numeric.cpp
    problem.cpp
    reorder.cpp
    reorder_launch.cpp
  PUBLIC third_party::fmt
  PRIVATE third_party::xxhash)
