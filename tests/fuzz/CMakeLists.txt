# The GoogleTests replay the findings through the same targets, with any compiler.
set(fuzz_sources data_targets.cpp playground.cpp targets.cpp)
target_sources(redwing-tests PRIVATE ${fuzz_sources})

if(REDWING_FUZZ)
  add_executable(redwing-fuzz main.cpp ${fuzz_sources} ../support/test_server.cpp)
  target_include_directories(redwing-fuzz PRIVATE .. ../../src)
  target_link_libraries(redwing-fuzz PRIVATE redwing -fsanitize=fuzzer)
  set_property(TARGET redwing-fuzz PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_precompile_headers(redwing PRIVATE <algorithm> <functional> <map> <memory> <string> <unordered_map> <vector>)
endif()
