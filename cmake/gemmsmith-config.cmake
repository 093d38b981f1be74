# Defines gemmsmith::gemmsmith (the C and C++ API), gemmsmith::blas, gemmsmith::rocblas and gemmsmith::emu.
include("${CMAKE_CURRENT_LIST_DIR}/gemmsmith-targets.cmake")
