# Part of every build, so that the targets are compiled, linted and tried on a seeded sample.
add_library(fuzz_targets OBJECT arguments.cpp documents.cpp entry.cpp scripts.cpp)
target_link_libraries(fuzz_targets PUBLIC tested_cli)
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ${MUSTERCTL_BATCHES})

add_executable(parser_tests seeded_test.cpp)
target_link_libraries(parser_tests PRIVATE fuzz_targets test_main)
add_program_test(unit.parsers parser_tests)

option(MUSTERCTL_FUZZER "Build the fuzzer, which needs clang" OFF)
if(MUSTERCTL_FUZZER)
  # Only the parsers are compiled again, with instruments.
  set(parsers cli/flags cli/request cli/suggest cli/syntax core/interpreter/lua_library
              core/interpreter/lua_rewrite)
  foreach(name go_yaml json_edit lua lua_kube lua_value patches pod_spec)
    list(APPEND parsers core/execution/${name})
  endforeach()
  foreach(name bootstrap encoding files jsonpath jsonpath_syntax jwt kubeconfig kubeconfig_file
               kubeconfig_resolve object pki_make pki_read quantity selector text time validation
               yaml_read yaml_scalar yaml_write base/hint json/nodes json/pool json/readers
               json/scalar_table json/text json/value remote/echoes remote/field_sets
               remote/replies remote/status remote/unread yaml/verbatim)
    list(APPEND parsers kubeio/${name})
  endforeach()
  list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
  add_executable(fuzzer ${parsers} ${CMAKE_CURRENT_SOURCE_DIR}/arguments.cpp
                 ${CMAKE_CURRENT_SOURCE_DIR}/documents.cpp ${CMAKE_CURRENT_SOURCE_DIR}/entry.cpp
                 ${CMAKE_CURRENT_SOURCE_DIR}/scripts.cpp)
  target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  get_target_property(libraries kubeio LINK_LIBRARIES)
  target_link_libraries(fuzzer PRIVATE ${libraries} PkgConfig::lua)
  set(instruments -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzzer PRIVATE -O1 -gline-tables-only ${instruments})
  target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(fuzzer PRIVATE ${instruments})
  compile_in_batches(fuzzer)
endif()
