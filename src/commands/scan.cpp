#include "redwing/commands/scan.h"

namespace redwing {

uint64_t to_cursor(Bytes word) {
  if (word.empty()) return 0;
  const std::optional<uint64_t> cursor = parse_unsigned(word.starts_with('+') ? word.substr(1) : word);
  if (!cursor) fail("ERR invalid cursor");
  return *cursor;
}

ScanOptions parse_scan_options(ArgReader args, std::optional<Type> type) {
  ScanOptions options;
  while (!args.done()) {
    if (args.accept("COUNT", 1)) {
      const int64_t count = args.next_int();
      if (count < 1) fail(kSyntaxError);
      options.count = count;
    } else if (args.accept("MATCH", 1)) {
      options.pattern = args.next();
    } else if (!type && args.accept("TYPE", 1)) {
      options.type_name = args.next();
    } else if (args.accept("NOVALUES")) {
      if (type != Type::hash) fail("ERR NOVALUES option can only be used in HSCAN");
      options.no_values = true;
    } else {
      fail(kSyntaxError);
    }
  }
  return options;
}

void close_scan_reply(Reply& reply, size_t mark, uint64_t cursor, size_t count) {
  char text[4 * Reply::kBulkOverhead];
  char* end = Reply::write_bulk(Reply::write_header(text, '*', 2), NumberText(cursor));
  end = Reply::write_header(end, '*', count);
  reply.buffer().insert(mark, Bytes(text, end - text));
}

}  // namespace redwing
