// libFuzzer's entry point. FUZZ_TARGET names the target.
#include <cstdlib>

#include "fuzz/targets.h"

namespace {

using redwing::Bytes;

Bytes target_name() {
  static const char* const name = std::getenv("FUZZ_TARGET");
  return name != nullptr ? name : "commands";
}

// Changing bytes mostly spoils a command's name. This changes a whole word or line, and so reaches the handlers.
std::string change_words(Bytes input, redwing::Random random) {
  static const std::vector<Bytes> numbers = redwing::split(
      "0 1 -1 2 -2 7 8 63 64 65 128 129 513 4096 65535 65536 1000000 2147483647 2147483648 -2147483648 4294967295 "
      "4294967296 4611686018427387904 9223372036854775806 9223372036854775807 -9223372036854775807 "
      "-9223372036854775808 18446744073709551615 18446744073709551615-18446744073709551615 1800000000001 0.5 1e308 "
      "-1e308 5e-324 inf -inf (1 [a + - * $ > \"\"",
      ' ');
  const auto pick = [&](const std::vector<Bytes>& choices) { return choices[random.below(choices.size())]; };
  const std::vector<Bytes> lines = redwing::split(input, '\n');
  const Bytes line = pick(lines);
  std::string text(input);
  if (random.below(6) == 0) return text.insert(line.data() - input.data(), redwing::concat({pick(lines), "\n"}));
  const std::vector<Bytes> words = redwing::split(line, ' ');
  const std::vector<Bytes> others = redwing::split(pick(lines), ' ');
  if (words.size() < 2 || others.empty()) return text;
  const Bytes word = words[1 + random.below(words.size() - 1)];
  const Bytes other = random.below(2) == 0 ? pick(numbers) : pick(others);
  return text.replace(word.data() - input.data(), word.size(),
                      random.below(4) == 0 ? redwing::concat({word, " ", other}) : std::string(other));
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const Bytes input(reinterpret_cast<const char*>(data), size);
  if (target_name() != "commands" || seed % 4 == 0 || input.find_first_not_of('\n') == Bytes::npos) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  return change_words(input, redwing::Random(seed)).copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace redwing::fuzz;
  static const Target target = target_named(target_name());
  // Never destroyed, because what it relies on may be destroyed first.
  static Playground& playground = *new Playground();
  target(playground, {reinterpret_cast<const char*>(data), size});
  playground.clear();
  return 0;
}
