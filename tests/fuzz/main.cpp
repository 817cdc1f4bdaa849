// libFuzzer's entry point. FUZZ_TARGET names the target.
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace redwing::fuzz;
  static const char* const name = std::getenv("FUZZ_TARGET");
  static const Target target = target_named(name != nullptr ? name : "commands");
  // Never destroyed, because what it relies on may be destroyed first.
  static Playground& playground = *new Playground();
  target(playground, {reinterpret_cast<const char*>(data), size});
  playground.clear();
  return 0;
}
