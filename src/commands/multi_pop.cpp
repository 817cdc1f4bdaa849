#include "redwing/commands/multi_pop.h"

namespace redwing {

MultiPop parse_multi_pop(const Call& call, Bytes front, Bytes back) {
  const bool has_timeout = call.command.has(kBlocking);
  MultiPop pop;
  pop.first_key_index = has_timeout ? 3 : 2;
  ArgReader args = call.args_from(pop.first_key_index - 1);
  pop.keys = args.take(to_int_between(args.next(), 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  pop.from_front = args.next_one<bool>({{front, true}, {back, false}});
  if (args.accept("COUNT", 1)) {
    pop.count = to_int_between(args.next(), 1, INT64_MAX, "ERR count should be greater than 0");
  }
  args.expect_done();
  if (has_timeout) pop.deadline_ms = to_timeout_from_seconds(call.args[1], call.now_ms());
  return pop;
}

std::optional<size_t> first_existing_key(const Call& call, size_t first_index, size_t count, Type type) {
  for (size_t index = first_index; index < first_index + count; ++index) {
    const Value value = call.db.peek(call.hashed(index));
    expect_type(value, type);
    if (value) return index;
  }
  return std::nullopt;
}

void wait_for_keys(Call& call, Args keys, Type type, int64_t deadline_ms) {
  if (!call.command.has(kBlocking) || !call.can_block()) return call.reply.null_array();
  call.block_on(keys, {.type = type, .deadline_ms = deadline_ms});
}

}  // namespace redwing
