// Typed arguments. Everything here fails the command with Redis's error if the argument is not of the type.
#pragma once

#include "redwing/engine/error.h"
#include "redwing/resp/request_parser.h"

namespace redwing {

inline int64_t to_int(Bytes word, Bytes error = kNotInteger) {
  const std::optional<int64_t> value = parse_int(word);
  if (!value) [[unlikely]]
    fail(error);
  return *value;
}

// Without `error`, a value outside the range gets an error that states the range.
int64_t to_int_between(Bytes word, int64_t min, int64_t max, Bytes error = {});
inline int64_t to_count(Bytes word, Bytes error = kNotPositive) { return to_int_between(word, 0, INT64_MAX, error); }
double to_double(Bytes word, Bytes error = kNotFloat);
long double to_long_double(Bytes word, Bytes error = kNotFloat);

// A blocking command's timeout as a deadline, kNever for 0.
int64_t to_timeout_from_seconds(Bytes word, int64_t now_ms);
int64_t to_timeout_from_ms(Bytes word, int64_t now_ms);

// A range of indexes as LRANGE and ZRANGE take them: inclusive, and counted from the end when negative.
struct IndexRange {
  size_t first = 0;
  size_t count = 0;
};
IndexRange clamp_range(int64_t start, int64_t stop, size_t size);

// Takes a command's arguments from left to right. Running out of them is a syntax error.
class ArgReader {
 public:
  explicit ArgReader(Args args) : args_(args) {}

  bool done() const { return args_.empty(); }
  size_t remaining() const { return args_.size(); }
  Args rest() const { return args_; }

  Bytes peek() const {
    if (done()) [[unlikely]]
      fail(kSyntaxError);
    return args_.front();
  }

  Args take(size_t count) {
    if (count > remaining()) [[unlikely]]
      fail(kSyntaxError);
    const Args taken = args_.first(count);
    args_ = args_.subspan(count);
    return taken;
  }

  Bytes next() { return take(1).front(); }
  int64_t next_int(Bytes error = kNotInteger) { return to_int(next(), error); }
  double next_double(Bytes error = kNotFloat) { return to_double(next(), error); }

  // Takes the next argument if it is `keyword`, in any case, and at least `values` more follow it.
  bool accept(Bytes keyword, size_t values = 0) {
    if (remaining() <= values || !same_word(args_.front(), keyword)) return false;
    args_ = args_.subspan(1);
    return true;
  }

  template <class T>
  struct Choice {
    Bytes keyword;
    T value;
  };

  // Takes the next argument if it is one of the keywords.
  template <class T>
  std::optional<T> accept_one(std::initializer_list<Choice<T>> choices, size_t values = 0) {
    for (const Choice<T>& choice : choices) {
      if (accept(choice.keyword, values)) return choice.value;
    }
    return std::nullopt;
  }

  template <class T>
  T next_one(std::initializer_list<Choice<T>> choices, Bytes error = kSyntaxError) {
    const std::optional<T> value = accept_one(choices);
    if (!value) fail(error);
    return *value;
  }

  void expect_done() const {
    if (!done()) fail(kSyntaxError);
  }

 private:
  Args args_;
};

// A command that owns its bytes, for keeping beyond the request.
class OwnedArgs {
 public:
  OwnedArgs() = default;
  explicit OwnedArgs(Args args);
  OwnedArgs(OwnedArgs&&) = default;
  OwnedArgs& operator=(OwnedArgs&&) = default;

  Args args() const { return views_; }

 private:
  std::vector<char> bytes_;
  std::vector<Bytes> views_;
};

}  // namespace redwing
