find_package(GTest CONFIG REQUIRED)
gemmsmith_find_static(rapidcheck rapidcheck.h rapidcheck)

add_library(test_support STATIC support/files.cpp)
target_include_directories(test_support PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

add_subdirectory(logic)
add_subdirectory(config)
add_subdirectory(amdgpu)
add_subdirectory(ptx)
add_subdirectory(emulator)
add_subdirectory(runtime)
add_subdirectory(tuner)
