gemmsmith_module(logic
  SOURCES
    amdgpu/cost.cpp
    data_type.cpp
    hardware.cpp
    kernel.cpp
    launch_plan.cpp
    problem.cpp
  PUBLIC third_party::fmt
  PRIVATE third_party::xxhash)
