#include "redwing/engine/info.h"

#include <fmt/core.h>

#include <algorithm>

namespace redwing {
namespace {

struct Section {
  Bytes title;
  bool is_default;
};

constexpr Section kSections[] = {
    {"Server", true},     {"Clients", true},       {"Memory", true},  {"Persistence", true}, {"Threads", true},
    {"Stats", true},      {"Replication", true},   {"CPU", true},     {"Modules", true},     {"Commandstats", false},
    {"Errorstats", true}, {"Latencystats", false}, {"Cluster", true}, {"Keyspace", true},
};

bool is_wanted(const Section& section, Args names) {
  if (names.empty()) return section.is_default;
  return std::any_of(names.begin(), names.end(), [&](Bytes name) {
    return same_word(name, section.title) || same_word(name, "all") || same_word(name, "everything") ||
           (section.is_default && same_word(name, "default"));
  });
}

}  // namespace

void InfoWriter::field(Bytes name, const Piece& value) {
  const size_t start = out_.size();
  out_.append(name).append(":").append(value.bytes());
  std::replace_if(out_.begin() + start, out_.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  out_ += "\r\n";
}

void InfoWriter::field(Bytes name, double value, int decimals) { field(name, fmt::format("{:.{}f}", value, decimals)); }

void InfoWriter::bytes_field(Bytes name, uint64_t bytes) {
  field(name, bytes);
  const size_t unit = (63 - __builtin_clzll(bytes | 1)) / 10;
  const double scaled = static_cast<double>(bytes) / static_cast<double>(uint64_t{1} << 10 * unit);
  field(concat({name, "_human"}), fmt::format("{:.{}f}{}", scaled, unit == 0 ? 0 : 2, "BKMGTPE"[unit]));
}

void Info::add(Bytes section, std::function<void(InfoWriter&)> write) { parts_.push_back({section, std::move(write)}); }

std::string Info::render(Args sections) const {
  std::string text;
  InfoWriter writer(text);
  for (const Section& section : kSections) {
    if (!is_wanted(section, sections)) continue;
    text.append(text.empty() ? "# " : "\r\n# ").append(section.title).append("\r\n");
    for (const Part& part : parts_) {
      if (same_word(part.section, section.title)) part.write(writer);
    }
  }
  return text;
}

}  // namespace redwing
