# A user's project. It takes Gemmsmith from GEMMSMITH_URL if that is set, and else from an installed package.
cmake_minimum_required(VERSION 3.25)
project(Consumer CXX)
set(CMAKE_CXX_STANDARD 17)

if(GEMMSMITH_URL)
  include(FetchContent)
  FetchContent_Declare(gemmsmith GIT_REPOSITORY ${GEMMSMITH_URL} GIT_TAG ${GEMMSMITH_TAG})
  FetchContent_MakeAvailable(gemmsmith)
else()
  find_package(gemmsmith 0.1 REQUIRED)
endif()

# Gemmsmith has an internal target of this name, which must not clash.
add_executable(runtime main.cpp)
set_target_properties(runtime PROPERTIES OUTPUT_NAME consumer)
target_link_libraries(runtime PRIVATE gemmsmith::gemmsmith)
