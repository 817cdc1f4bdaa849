#include "redwing/resp/number_bulks.h"
#include "shared.h"

namespace redwing::sorted_set_commands {
namespace {

using Shape = MemberWriter::Shape;

constexpr Bytes kPairHeader = "*2\r\n";
constexpr size_t kItemOverhead = kPairHeader.size() + 2 * Reply::kBulkOverhead;

char* write_item(char* out, const ScoredMember& item, Shape shape, bool is_resp3) {
  if (shape == Shape::pairs) out = copy_bytes(out, kPairHeader);
  out = Reply::write_bulk(out, item.member);
  return shape == Shape::members ? out : write_real(out, item.score, is_resp3);
}

[[gnu::flatten]] void write_run(Reply& reply, std::span<const ScoredRef> run, bool reverse, Shape shape) {
  // This pass also overlaps the members' cache misses.
  size_t size = run.size() * kItemOverhead;
  for (const ScoredRef& item : run) size += item.member().size();
  char* out = reply.buffer().reserve(size);
  const bool is_resp3 = reply.is_resp3();
  const size_t step = reverse ? SIZE_MAX : 1;
  for (size_t i = reverse ? run.size() - 1 : 0; i < run.size(); i += step) {
    out = write_item(out, {run[i].member(), run[i].score}, shape, is_resp3);
  }
  reply.buffer().commit(out);
}

}  // namespace

void MemberWriter::write(Bytes member, double score) const {
  char* const out = reply_.buffer().reserve(member.size() + kItemOverhead);
  reply_.buffer().commit(write_item(out, {member, score}, shape_, reply_.is_resp3()));
}

void MemberWriter::write(const SortedSet& set, RankRange range, bool reverse) const {
  set.for_each_run(range, reverse, [&](std::span<const ScoredRef> run) {
    write_run(reply_, run, reverse, shape_);
    return true;
  });
}

}  // namespace redwing::sorted_set_commands
