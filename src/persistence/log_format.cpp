#include "redwing/persistence/log_format.h"

#include <charconv>

#include "redwing/base/checksum.h"
#include "redwing/base/text.h"

namespace redwing {
namespace {

constexpr Bytes kGroupMark = "#RW:";
constexpr size_t kMaxHeaderBytes = 48;
constexpr RequestLimits kNoLimits = {.max_bulk_bytes = INT64_MAX / 2};

char* write_sum(char* out, uint32_t sum) {
  for (int shift = 28; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[sum >> shift & 15];
  return out;
}

char* write_header(char* const start, uint64_t size, uint32_t sum) {
  char* out = copy_bytes(start, kGroupMark);
  out = copy_bytes(std::to_chars(out, out + 16, size, 16).ptr, ":");
  out = copy_bytes(write_sum(out, sum), ":");
  return copy_bytes(write_sum(out, crc32c({start, out})), "\r\n");
}

struct Header {
  size_t line_size;
  uint64_t size = 0;
  uint32_t sum = 0;

  bool matches(Bytes group) const {
    return size <= group.size() - line_size && crc32c(group.substr(line_size, size)) == sum;
  }
};

// A header is valid if writing its numbers again gives the same line.
std::optional<Header> read_header(Bytes group) {
  if (!group.starts_with(kGroupMark)) return std::nullopt;
  const char* const end = group.data() + std::min(group.size(), kMaxHeaderBytes);
  Header header = {};
  const char* colon = std::from_chars(group.data() + kGroupMark.size(), end, header.size, 16).ptr;
  if (colon == end) return std::nullopt;
  std::from_chars(colon + 1, end, header.sum, 16);
  char line[kMaxHeaderBytes];
  header.line_size = write_header(line, header.size, header.sum) - line;
  if (!group.starts_with(Bytes(line, header.line_size))) return std::nullopt;
  return header;
}

class Scanner {
 public:
  Scanner(Bytes file, size_t offset, LogVisitor& visitor)
      // A power cut can leave zeros where the file had grown but its data had not arrived.
      : file_(file.substr(0, std::max(offset, file.find_last_not_of('\0') + 1))),
        has_zero_tail_(file_.size() < file.size()),
        offset_(offset),
        visitor_(visitor) {}

  LogEnd scan() {
    while (offset_ < file_.size()) {
      const Bytes rest = file_.substr(offset_);
      const std::optional<LogEnd> end = rest.starts_with(kGroupMark) ? scan_group(rest)
                                        : rest.front() == '#'        ? skip_annotation(rest)
                                                                     : scan_lone_command(rest);
      if (end) return *end;
    }
    return has_zero_tail_ || transaction_start_ ? torn() : LogEnd{LogEnd::State::whole, offset_};
  }

 private:
  std::optional<LogEnd> scan_group(Bytes rest) {
    if (transaction_start_) return damaged("a transaction has no end");
    const std::optional<Header> header = read_header(rest);
    if (!header) return torn_unless_followed(offset_ + 1, "the line before a group of commands is invalid");
    if (header->size > rest.size() - header->line_size) return torn();
    const size_t start = offset_ + header->line_size;
    const size_t end = start + header->size;
    if (!header->matches(rest)) {
      constexpr Bytes kReason = "a group of commands does not match its checksum";
      return file_.substr(end).starts_with('*') ? damaged(kReason) : torn_unless_followed(end, kReason);
    }
    for (size_t at = start; at < end;) {
      const RequestParser::Result result = parse(file_.substr(at, end - at));
      if (result.status != RequestParser::Status::framed) return damaged("a group holds an invalid command");
      visitor_.check_command(at, words_.views);
      at += result.size;
    }
    visitor_.accept(file_.substr(start, header->size));
    offset_ = end;
    follows_group_ = true;
    return std::nullopt;
  }

  std::optional<LogEnd> skip_annotation(Bytes rest) {
    const size_t end = rest.find('\n');
    if (end == Bytes::npos) return torn();
    offset_ += end + 1;
    return std::nullopt;
  }

  std::optional<LogEnd> scan_lone_command(Bytes rest) {
    const RequestParser::Result result = parse(rest);
    if (result.status != RequestParser::Status::framed) {
      // Without checksums to go by, only a command that is merely cut short is taken for a torn one.
      const bool may_be_torn =
          result.status == RequestParser::Status::incomplete || (follows_group_ && rest.front() != '*');
      constexpr Bytes kReason = "this is not a valid command";
      return may_be_torn ? torn_unless_followed(offset_, kReason) : damaged(kReason);
    }
    visitor_.check_command(offset_, words_.views);
    if (!transaction_start_ && same_word(words_.views[0], "multi")) transaction_start_ = offset_;
    if (same_word(words_.views[0], "exec")) transaction_start_.reset();
    held_.push_back(rest.substr(0, result.size));
    if (!transaction_start_) {
      for (const Bytes command : held_) visitor_.accept(command);
      held_.clear();
    }
    offset_ += result.size;
    follows_group_ = false;
    return std::nullopt;
  }

  RequestParser::Result parse(Bytes input) {
    words_.clear();
    if (input.front() != '*') return {RequestParser::Status::malformed};
    const RequestParser::Result result = parser_.parse(input, kNoLimits, words_);
    const bool is_invalid = result.status == RequestParser::Status::framed && words_.views.empty();
    return is_invalid ? RequestParser::Result{RequestParser::Status::malformed} : result;
  }

  // A tail is torn only if no valid group follows it.
  LogEnd torn_unless_followed(size_t from, Bytes reason) const {
    for (size_t at = file_.find(kGroupMark, from); at != Bytes::npos; at = file_.find(kGroupMark, at + 1)) {
      const std::optional<Header> header = read_header(file_.substr(at));
      if (header && header->matches(file_.substr(at))) return damaged(reason);
    }
    return torn();
  }

  LogEnd torn() const { return {LogEnd::State::torn, transaction_start_.value_or(offset_)}; }
  LogEnd damaged(Bytes reason) const { return {LogEnd::State::damaged, offset_, std::string(reason)}; }

  Bytes file_;
  bool has_zero_tail_;
  size_t offset_;
  LogVisitor& visitor_;
  RequestParser parser_;
  Words words_;
  bool follows_group_ = false;
  // A transaction outside any group is held back until its EXEC.
  std::optional<size_t> transaction_start_;
  std::vector<Bytes> held_;
};

}  // namespace

void append_log_group(Buffer& out, Bytes commands) {
  char* at = out.reserve(kMaxHeaderBytes + commands.size());
  out.commit(copy_bytes(write_header(at, commands.size(), crc32c(commands)), commands));
}

LogEnd scan_log(Bytes file, size_t offset, LogVisitor& visitor) { return Scanner(file, offset, visitor).scan(); }

}  // namespace redwing
