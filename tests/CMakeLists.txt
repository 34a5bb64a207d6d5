find_package(doctest REQUIRED)

# The end-to-end tests mostly wait, so the others are built and run beside them, on the CPU time
# that they leave.
set(build nice -n 19 ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --parallel 2)
add_test(NAME programs COMMAND ${build})
set_tests_properties(programs PROPERTIES FIXTURES_SETUP programs DEPENDS faults.program TIMEOUT 3000)
function(add_program_test name program)
  add_test(NAME ${name} COMMAND nice -n 19 $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED programs)
endfunction()

# The simulation is optimised as the product is, since it runs for as long as it is given.
file(GLOB sources CONFIGURE_DEPENDS simulation/*.cpp)
list(FILTER sources EXCLUDE REGEX "(/main|_test)\\.cpp$")
add_library(simulation STATIC ${sources})
target_link_libraries(simulation PUBLIC core)
compile_in_batches(simulation)
add_executable(simulate simulation/main.cpp)
target_link_libraries(simulate PRIVATE allocator simulation)
add_program_test(simulation.seeds simulate 200)
add_program_test(simulation.guard_seeds simulate --guard 200)
add_executable(decisions bench/decisions.cpp)
target_link_libraries(decisions PRIVATE allocator simulation)

# So is the fault matrix, which runs the commands themselves some tens of thousands of times.
file(GLOB sources CONFIGURE_DEPENDS faults/*.cpp)
list(FILTER sources EXCLUDE REGEX "(/main|_test)\\.cpp$")
add_library(faults STATIC ${sources})
target_link_libraries(faults PUBLIC cli)
compile_in_batches(faults)
add_executable(fault_matrix faults/main.cpp)
target_link_libraries(fault_matrix PRIVATE allocator faults)
# The matrix keeps one core busy for minutes, so it is built first, and runs while the rest is built.
add_test(NAME faults.program COMMAND ${build} --target fault_matrix)
set_tests_properties(faults.program PROPERTIES FIXTURES_SETUP fault_matrix TIMEOUT 3000)
add_test(NAME faults.matrix COMMAND nice -n 19 $<TARGET_FILE:fault_matrix>)
set_tests_properties(faults.matrix PROPERTIES FIXTURES_REQUIRED fault_matrix COST 500 TIMEOUT 3000)

# Optimising test code would cost more in the compiler than it saves in the run.
add_compile_options(-O0)

add_library(test_main OBJECT unit/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# It searches seeds, so it links the optimised simulation.
add_executable(guard_tests simulation/guards_test.cpp)
target_link_libraries(guard_tests PRIVATE simulation test_main)
add_program_test(simulation.guards guard_tests)

# The tests of attaching, detaching and rotating run the commands on the fault matrix's fleet.
file(GLOB sources CONFIGURE_DEPENDS faults/matrix_test.cpp faults/operations/*.cpp)
add_executable(fault_matrix_tests ${sources})
target_link_libraries(fault_matrix_tests PRIVATE faults test_main)
compile_in_batches(fault_matrix_tests)
add_program_test(faults.checks fault_matrix_tests)

# What the tests link: each library itself, or a second build of it under the sanitizers.
set(libraries kubeio core sandbox commands cli simulation)
if(MUSTERCTL_SANITIZE)
  # The checks of each pointer that are left out double the compiler's time, and ASan stops a null
  # or stray one. Calling ASan's checks compiles faster than inlining them.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=alignment,null,pointer-overflow,vptr
                 -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -D_GLIBCXX_ASSERTIONS
                      $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  add_link_options(${sanitizers})
endif()
foreach(library IN LISTS libraries)
  if(NOT MUSTERCTL_SANITIZE)
    add_library(tested_${library} ALIAS ${library})
    continue()
  endif()
  get_target_property(sources ${library} SOURCES)
  add_library(tested_${library} STATIC ${sources})
  get_target_property(needs ${library} LINK_LIBRARIES)
  list(JOIN libraries "|" ours)
  list(TRANSFORM needs PREPEND tested_ REGEX "^(${ours})$")
  target_link_libraries(tested_${library} PUBLIC ${needs})
  target_include_directories(tested_${library} PUBLIC ${PROJECT_SOURCE_DIR})
  compile_in_batches(tested_${library})
endforeach()

# One program for each folder of unit/, which mirrors the source.
foreach(layer kubeio core sandbox commands cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE tested_${layer} test_main)
    compile_in_batches(${layer}_tests)
    add_program_test(unit.${layer} ${layer}_tests)
  endif()
endforeach()

add_subdirectory(fuzz)

file(GLOB sources CONFIGURE_DEPENDS simulation/*_test.cpp)
list(FILTER sources EXCLUDE REGEX "/guards_test\\.cpp$")
add_executable(simulation_tests ${sources})
target_link_libraries(simulation_tests PRIVATE tested_simulation test_main)
compile_in_batches(simulation_tests)
add_program_test(simulation.cases simulation_tests)

# Debian's pytest is installed for Debian's Python, whatever else is first in PATH. Each worker has
# a sandbox of its own, and the tests mostly wait, so there are more workers than small machines
# have cores.
set(MUSTERCTL_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest and pytest-xdist")
add_test(NAME e2e COMMAND ${MUSTERCTL_PYTHON} -m pytest -n 3 -m "not long"
         ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(e2e PROPERTIES COST 1000
                     TIMEOUT 3000 ENVIRONMENT MUSTERCTL=${PROJECT_BINARY_DIR}/musterctl)
