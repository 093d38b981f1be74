gemmsmith_module(logic
  SOURCES
    amdgpu/cost.cpp
    archive.cpp
    data_type.cpp
    hardware.cpp
    hopper/arguments.cpp
    hopper/planner.cpp
    hopper/simt.cpp
    kernel.cpp
    launch_plan.cpp
    numeric.cpp
    predicates.cpp
    problem.cpp
    reorder.cpp
    reorder_launch.cpp
    selection.cpp
    table_check.cpp
    table_files.cpp
    table_format.cpp
  PUBLIC third_party::fmt
  PRIVATE third_party::msgpack third_party::xxhash)
