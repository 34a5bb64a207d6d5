cmake_minimum_required(VERSION 3.22)
project(musterctl VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(BUILD_TESTING "Build the tests" ON)
option(MUSTERCTL_BATCHES "Compile several files as one, which is much quicker" ON)
option(MUSTERCTL_SANITIZE "Run the unit and simulation tests under ASan and UBSan" OFF)
option(MUSTERCTL_WERROR "Treat the compiler's warnings as errors" OFF)

find_package(CLI11 REQUIRED)
find_package(CURL 7.81 REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.2)
pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv>=1.43)
find_package(fmt REQUIRED)
find_package(mimalloc REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(tl-expected REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # Named so only from yaml-cpp 0.8 on.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Designated initializers leave fields to their defaults on purpose. In a batch, GCC takes each file
# for a header.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
                    -ffunction-sections -fdata-sections $<$<BOOL:${MUSTERCTL_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections)

# Most of a file's cost is its headers, so each folder is compiled as one file.
function(compile_in_batches target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MUSTERCTL_BATCHES} UNITY_BUILD_MODE GROUP)
endfunction()

# One library a folder, linked to the layers that it may include.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  compile_in_batches(${name})
endfunction()

add_layer(kubeio fmt::fmt nlohmann_json::nlohmann_json tl::expected
          CURL::libcurl OpenSSL::Crypto PkgConfig::microhttpd PkgConfig::uv yaml-cpp::yaml-cpp)
add_subdirectory(manifests)
add_layer(core kubeio manifests)
target_link_libraries(core PRIVATE PkgConfig::lua)
add_layer(sandbox kubeio)
add_subdirectory(completions)
add_layer(commands core sandbox completions)
add_layer(cli commands CLI11::CLI11)

# It keeps small blocks of one age together, which makes a large cache a fifth smaller and a third
# quicker to read than the C library's does. No symbol names it, so the linker must be told to keep it.
add_library(allocator INTERFACE)
target_link_libraries(allocator INTERFACE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)

add_executable(musterctl cli/main.cpp)
target_link_libraries(musterctl PRIVATE allocator cli)
target_link_options(musterctl PRIVATE $<$<CONFIG:Release>:-s>)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  set(testing_folder tests)
endif()

set_source_files_properties(commands/version.cpp DIRECTORY . ${testing_folder} PROPERTIES
                            COMPILE_DEFINITIONS MUSTERCTL_VERSION="${PROJECT_VERSION}")
