# Part of every build, so that the targets are compiled, linted and tried on a seeded sample.
add_library(fuzz_targets OBJECT arguments.cpp documents.cpp entry.cpp json_values.cpp scripts.cpp)
target_link_libraries(fuzz_targets PUBLIC tested_cli)
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ${MUSTERCTL_BATCHES})

add_executable(parser_tests seeded_test.cpp)
target_link_libraries(parser_tests PRIVATE fuzz_targets test_main)
add_program_test(unit.parsers parser_tests)

option(MUSTERCTL_FUZZER "Build the fuzzer, which needs clang" OFF)
if(MUSTERCTL_FUZZER)
  # Only the parsers are compiled again, with instruments.
  set(parsers
      cli/command_lookup cli/flags cli/parser cli/pflag cli/suggest core/helper/json_edit
      core/interpreter/lua core/interpreter/lua_kube core/interpreter/lua_library
      core/interpreter/lua_rewrite core/interpreter/lua_value core/interpreter/pod_spec
      core/overrides/json_patch kubeio/http/managed_fields kubeio/http/status kubeio/os/files
      kubeio/rest/replies kubeio/rest/unparsable)
  list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
  foreach(folder base json kubeconfig meta pki yaml)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kubeio/${folder}/*.cpp)
    list(APPEND parsers ${sources})
  endforeach()
  add_executable(fuzzer ${parsers} ${CMAKE_CURRENT_SOURCE_DIR}/arguments.cpp
                 ${CMAKE_CURRENT_SOURCE_DIR}/documents.cpp ${CMAKE_CURRENT_SOURCE_DIR}/entry.cpp
                 ${CMAKE_CURRENT_SOURCE_DIR}/json_values.cpp
                 ${CMAKE_CURRENT_SOURCE_DIR}/scripts.cpp)
  target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  get_target_property(libraries kubeio LINK_LIBRARIES)
  target_link_libraries(fuzzer PRIVATE ${libraries} CLI11::CLI11 PkgConfig::lua)
  set(instruments -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzzer PRIVATE -O1 -gline-tables-only ${instruments})
  target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(fuzzer PRIVATE ${instruments})
  compile_in_batches(fuzzer)
endif()
