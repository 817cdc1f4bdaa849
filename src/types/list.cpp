#include "redwing/types/list.h"

#include <algorithm>

#include "redwing/types/rdb_codec.h"
#include "types/chunked_list.h"

namespace redwing {
namespace {

constexpr size_t kCountBytes = sizeof(uint16_t);
// A packed list moves all its bytes when it changes. The gap between the two keeps a list from changing form often.
constexpr size_t kMaxPackedBytes = 768;
constexpr size_t kRepackBytes = 256;
constexpr size_t kMaxPrefetchBytes = 2048;

ListRun packed_run(const Value& value) {
  const Bytes packed = value.packed();
  if (packed.empty()) return {packed.data(), packed.data(), 0, 0};
  return {packed.data() + kCountBytes, packed.data() + packed.size(), load<uint16_t>(packed.data()), 0};
}

}  // namespace

size_t ListView::size() const {
  if (!value_) return 0;
  return value_.is_packed() ? packed_run(value_).count : value_.object<ChunkedList>().size();
}

ListRun ListView::run_holding(size_t index) const {
  return value_.is_packed() ? packed_run(value_) : value_.object<ChunkedList>().run_holding(index);
}

void ListView::find(Bytes text, ListEnd from, size_t count, FunctionRef<bool(size_t)> found) const {
  const ListElement element(text);
  const size_t total = size();
  size_t seen = 0;
  walk(from, 0, count, [&](const char* at) {
    ++seen;
    return !element.is_at(at) || found(from == ListEnd::left ? seen - 1 : total - seen);
  });
}

bool ListView::prefetch(unsigned stage, size_t index, size_t count) const {
  if (value_.is_packed()) return false;
  const auto& list = value_.object<ChunkedList>();
  if (stage == 0) {
    list.prefetch_ends();
    return true;
  }
  // Reading starts from the nearer end of the run.
  const ListRun run = list.run_holding(index);
  const size_t inside = index - run.first;
  const bool from_begin = inside <= run.count / 2;
  const size_t elements = from_begin ? std::min(inside + count, run.count) : run.count - inside;
  const size_t bytes = std::min(run.bytes() * elements / run.count, kMaxPrefetchBytes);
  redwing::prefetch(from_begin ? run.begin : run.end - bytes, bytes);
  return false;
}

// Turns a packed list into chunks if it cannot take so many more bytes.
bool List::stays_packed(size_t added_bytes) {
  if (!value_.is_packed()) return false;
  const ListRun run = packed_run(value_);
  if (run.bytes() + added_bytes <= kMaxPackedBytes) return true;
  auto list = std::make_unique<ChunkedList>();
  if (run.count > 0) list->append_run(run);
  value_.assign(Type::list, std::move(list));
  return false;
}

void List::pack_if_short() {
  const auto& list = value_.object<ChunkedList>();
  if (list.bytes() > kRepackBytes || list.empty() || list.is_saving()) return;
  char packed[kCountBytes + kRepackBytes];
  store<uint16_t>(packed, list.size());
  char* out = packed + kCountBytes;
  for (size_t index = 0; index < list.size();) {
    const ListRun run = list.run_holding(index);
    out = copy_bytes(out, {run.begin, run.bytes()});
    index += run.count;
  }
  value_.assign(Type::list, Bytes(packed, out));
}

// Replaces `removed` elements at `index` by a gap for `inserted` others, and returns the gap.
char* List::splice_packed(size_t index, size_t removed, size_t inserted, size_t inserted_bytes) {
  const ListRun run = packed_run(value_);
  const size_t count = run.count - removed + inserted;
  if (count == 0) return value_.assign_space(Type::list, 0);
  char* gap = nullptr;
  if (run.count == 0) {
    gap = value_.assign_space(Type::list, kCountBytes + inserted_bytes) + kCountBytes;
  } else {
    const char* first = run.seek(index);
    gap = value_.splice(first - run.begin + kCountBytes, run.seek(index + removed) - first, inserted_bytes);
  }
  store<uint16_t>(value_.packed_data(), count);
  return gap;
}

void List::push(ListEnd end, Bytes text) {
  const ListElement element(text);
  if (!value_) value_.assign_space(Type::list, 0);
  if (stays_packed(element.size())) {
    element.write(splice_packed(end == ListEnd::left ? 0 : size(), 0, 1, element.size()));
  } else {
    value_.mutable_object<ChunkedList>().push(end, element);
  }
}

void List::drop(ListEnd end, size_t count) {
  if (count == 0) return;
  if (value_.is_packed()) {
    splice_packed(end == ListEnd::left ? 0 : size() - count, count, 0, 0);
  } else {
    value_.mutable_object<ChunkedList>().drop(end, count);
    pack_if_short();
  }
}

void List::replace(size_t index, size_t removed, const ListElement& element) {
  if (stays_packed(element.size())) {
    element.write(splice_packed(index, removed, 1, element.size()));
  } else {
    value_.mutable_object<ChunkedList>().replace(index, removed, element);
  }
}

void List::insert(size_t index, Bytes text) {
  index == size() ? push(ListEnd::right, text) : replace(index, 0, ListElement(text));
}

void List::set(size_t index, Bytes text) { replace(index, 1, ListElement(text)); }

size_t List::remove(Bytes text, ListEnd from, size_t limit) {
  const ListElement element(text);
  if (!value_.is_packed()) {
    const size_t removed = value_.mutable_object<ChunkedList>().remove(element, from, limit);
    pack_if_short();
    return removed;
  }
  const ListRun run = packed_run(value_);
  const ListRun rest = remove_from_run(run, element, from, limit);
  if (rest.count == 0) {
    value_.assign_space(Type::list, 0);
  } else if (rest.count < run.count) {
    store<uint16_t>(value_.packed_data(), rest.count);
    value_.splice(kCountBytes + rest.bytes(), run.bytes() - rest.bytes(), 0);
  }
  return run.count - rest.count;
}

namespace {

enum RdbForm : uint8_t { kRdbPlain = 1, kRdbZiplist = 10, kRdbZiplists = 14, kRdbNodes = 18 };
enum RdbNode : uint8_t { kRdbElementNode = 1, kRdbListpackNode = 2 };

Bytes encoding(const Value& value) {
  constexpr size_t kMaxListpackBytes = 8192;
  return value.is_packed() || value.object<ChunkedList>().bytes() <= kMaxListpackBytes ? "listpack" : "quicklist";
}

void save(const Value& value, RdbWriter& out) {
  const ListView list(value);
  out.length(list.size());
  list.for_each(ListEnd::left, 0, list.size(), [&](Bytes element) { out.string(element); });
}

bool load_list(unsigned form, RdbReader& in, MutableValue& out) {
  if (form != kRdbPlain && form != kRdbZiplist && form != kRdbZiplists && form != kRdbNodes) return false;
  out.assign_space(Type::list, 0);
  const auto append = [&](Bytes element) { List(out).push(ListEnd::right, element); };
  std::string scratch;
  for (uint64_t parts = form == kRdbZiplist ? 1 : in.count(); parts > 0; --parts) {
    if (form == kRdbZiplist || form == kRdbZiplists) {
      read_ziplist(in.string(scratch), append);
      continue;
    }
    const uint64_t node = form == kRdbPlain ? uint64_t{kRdbElementNode} : in.length();
    if (node != kRdbElementNode && node != kRdbListpackNode) throw RdbError("a list has a node of unknown kind");
    node == kRdbElementNode ? append(in.string(scratch)) : read_listpack(in.string(scratch), append);
  }
  return true;
}

}  // namespace

const Kind kListKind{
    .type = Type::list,
    .name = "list",
    .encoding = encoding,
    .rdb_type = [](const Value& /*value*/, const RdbWriter& /*out*/) -> uint8_t { return kRdbPlain; },
    .save = save,
    .load = load_list,
};

}  // namespace redwing
