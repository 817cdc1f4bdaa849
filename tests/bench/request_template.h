#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace redwing::bench {

// A command such as "SET user:{random:1000:uuid} {bytes:32}". docs/testing.md lists the placeholders.
class RequestTemplate {
 public:
  // Throws std::invalid_argument on a placeholder that it does not know.
  explicit RequestTemplate(std::string_view text);

  // Appends the next request as RESP. `draws` counts the run's random numbers, so every run draws the same ones.
  void append_next(std::string& out, uint64_t& draws);

 private:
  enum class Source { kRandom, kCycle, kGroup, kShared };
  enum class Format { kDecimal, kPadded, kUuid, kBinary };

  struct Number {
    Source source;
    uint64_t range;
    Format format;
    std::string text_after;
  };

  // A word with numbers in it, and the finished RESP that comes before it.
  struct VaryingWord {
    std::string resp_before;
    std::string text_before;
    std::vector<Number> numbers;
  };

  static VaryingWord parse_word(std::string_view text);
  void append_number(const Number& number, uint64_t& draws);

  std::vector<VaryingWord> words_;
  std::string resp_after_;
  std::string word_;
  uint64_t uses_ = 0;
};

}  // namespace redwing::bench
