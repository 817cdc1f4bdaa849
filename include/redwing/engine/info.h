#pragma once

#include <functional>

#include "redwing/base/text.h"
#include "redwing/resp/request_parser.h"

namespace redwing {

class InfoWriter {
 public:
  explicit InfoWriter(std::string& out) : out_(out) {}

  void field(Bytes name, const Piece& value);
  void field(Bytes name, double value, int decimals);
  // Writes `name` and `name_human`.
  void bytes_field(Bytes name, uint64_t bytes);

 private:
  std::string& out_;
};

// The sections of INFO. Any feature may add fields to any section.
class Info {
 public:
  // `section` is in lower case, and one of Redis's.
  void add(Bytes section, std::function<void(InfoWriter&)> write);
  // For INFO's arguments: section names, "default", "all" or "everything".
  std::string render(Args sections) const;

 private:
  struct Part {
    Bytes section;
    std::function<void(InfoWriter&)> write;
  };
  std::vector<Part> parts_;
};

}  // namespace redwing
