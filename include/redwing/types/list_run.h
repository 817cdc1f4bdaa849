// A run is a list's elements end to end. Each has its tag at both ends, so a run can be walked in either direction:
//
//   tag 0-239     tag, that many bytes, tag
//   tag 240-247   tag, a signed integer of 1-8 bytes, tag
//   tag 255       tag, size (4 bytes), that many bytes, size, tag
//
// An element has only one form, so equal elements have equal bytes.
#pragma once

#include "redwing/base/numbers.h"

namespace redwing {

enum class ListEnd : uint8_t { left, right };

// An element on its way into a run, or being looked for in one. It views the text that it is made from.
class ListElement {
 public:
  static constexpr uint8_t kFirstIntegerTag = 240;
  static constexpr uint8_t kLongTag = 255;
  static constexpr size_t kLongOverhead = 10;

  explicit ListElement(Bytes text) : text_(text), tag_(text.size() < kFirstIntegerTag ? text.size() : kLongTag) {
    if (const std::optional<int64_t> number = parse_int(text)) {
      number_ = *number;
      tag_ = kFirstIntegerTag + (63 - __builtin_clrsbll(number_)) / 8;
    }
  }

  size_t size() const { return tag_ == kLongTag ? text_.size() + kLongOverhead : short_size(tag_); }

  void write(char* out) const {
    *out++ = static_cast<char>(tag_);
    if (tag_ == kLongTag) [[unlikely]] {
      store<uint32_t>(out, text_.size());
      out = copy_bytes(out + 4, text_) + 4;
      store<uint32_t>(out - 4, text_.size());
    } else {
      out = copy_bytes(out, payload());
    }
    *out = static_cast<char>(tag_);
  }

  bool is_at(const char* at) const {
    if (static_cast<uint8_t>(*at) != tag_) return false;
    return tag_ == kLongTag ? long_text(at) == text_ : same_bytes({at + 1, short_size(tag_) - 2}, payload());
  }

  // The text of the element at `at`. An integer is written into `scratch`.
  static Bytes read(const char* at, char (&scratch)[kMaxNumberChars]) {
    const auto tag = static_cast<uint8_t>(*at);
    if (tag < kFirstIntegerTag) return {at + 1, tag};
    if (tag == kLongTag) return long_text(at);
    const size_t last = tag - kFirstIntegerTag;
    int64_t number = at[1 + last] & 0x80 ? -1 : 0;
    for (size_t i = last + 1; i > 0; --i) number = number << 8 | static_cast<uint8_t>(at[i]);
    return {scratch, write_int(scratch, number)};
  }

  static const char* next(const char* at) {
    const auto tag = static_cast<uint8_t>(*at);
    return at + (tag == kLongTag ? load<uint32_t>(at + 1) + kLongOverhead : short_size(tag));
  }

  static const char* previous(const char* at) {
    const auto tag = static_cast<uint8_t>(at[-1]);
    return at - (tag == kLongTag ? load<uint32_t>(at - 5) + kLongOverhead : short_size(tag));
  }

 private:
  static size_t short_size(uint8_t tag) { return tag < kFirstIntegerTag ? tag + 2 : tag - kFirstIntegerTag + 3; }
  static Bytes long_text(const char* at) { return {at + 5, load<uint32_t>(at + 1)}; }

  Bytes payload() const {
    if (tag_ < kFirstIntegerTag) return text_;
    return {reinterpret_cast<const char*>(&number_), short_size(tag_) - 2};
  }

  Bytes text_;
  int64_t number_ = 0;
  uint8_t tag_;
};

struct ListRun {
  const char* begin;
  const char* end;
  size_t count;
  // The index in the list of its first element.
  size_t first;

  size_t bytes() const { return end - begin; }

  // Where the run's element `index` starts; `count` gives the end.
  const char* seek(size_t index) const {
    const bool from_begin = index <= count / 2;
    const char* at = from_begin ? begin : end;
    if (from_begin) {
      for (size_t i = 0; i < index; ++i) at = ListElement::next(at);
    } else {
      for (size_t i = index; i < count; ++i) at = ListElement::previous(at);
    }
    return at;
  }
};

}  // namespace redwing
