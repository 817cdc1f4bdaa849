#include "redwing/engine/command.h"

#include "redwing/base/numbers.h"

namespace redwing {
namespace {

// Where the spec's own arguments start, or 0 if its keyword is absent.
int64_t find_start(const KeySpec& spec, Args args) {
  if (spec.keyword.empty()) return spec.index;
  const auto size = static_cast<int64_t>(args.size());
  const int64_t step = spec.index > 0 ? 1 : -1;
  for (int64_t i = spec.index > 0 ? spec.index : size + spec.index; i > 0 && i < size - 1; i += step) {
    if (same_word(args[i], spec.keyword)) return i + 1;
  }
  return 0;
}

}  // namespace

std::optional<KeyRange> KeySpec::range_in(Args args) const {
  const auto size = static_cast<int64_t>(args.size());
  int64_t first = find_start(*this, args);
  if (first == 0) return KeyRange{};
  int64_t end = first + last + 1;
  if (form == Form::counted) {
    const std::optional<int64_t> count = first < size ? parse_int(args[first]) : std::nullopt;
    if (!count || *count < 0 || *count > size) return std::nullopt;
    ++first;
    end = *count == 0 ? first : first + (*count - 1) * step + 1;
  } else if (last < 0) {
    end = (limit > 1 ? first + (size - first) / limit : size) + last + 1;
  }
  if (end > size) return std::nullopt;
  return KeyRange{static_cast<size_t>(first), static_cast<size_t>(std::max(first, end))};
}

bool Command::keys_in(Args args, std::vector<KeyArgument>& out) const {
  if (find_keys != nullptr) {
    find_keys(args, out);
    return true;
  }
  for (const KeySpec& spec : keys) {
    if (spec.form == KeySpec::Form::none) break;
    const std::optional<KeyRange> range = spec.range_in(args);
    if (!range) return false;
    for (size_t i = range->first; i < range->end; i += spec.step) out.push_back({i, spec.flags});
  }
  return true;
}

std::vector<Bytes> Command::acl_categories() const {
  std::vector<Bytes> names;
  const auto add_if = [&](bool applies, Bytes category) {
    if (applies) names.push_back(category);
  };
  // A parent is in no category but by its flags.
  const Bytes own = has(kAclSorting) || handler == nullptr ? Bytes() : group.acl_category;
  // In the order in which Redis lists them.
  const bool is_listed_late = own == "connection" || own == "transaction" || own == "scripting" || has(kModule);
  add_if(own == "keyspace" || has(kAclKeyspace), "keyspace");
  add_if(has(kReadOnly) && own != "scripting", "read");
  add_if(has(kWrite), "write");
  if (has(kAclSorting)) names.insert(names.end(), {"set", "sortedset", "list"});
  add_if(!own.empty() && !is_listed_late && own != "keyspace" && own != "pubsub", own);
  add_if(has(kPubSub), "pubsub");
  add_if(has(kAdmin | kAclAdmin), "admin");
  names.emplace_back(has(kFast) ? "fast" : "slow");
  add_if(has(kBlocking | kAclBlocking), "blocking");
  add_if(has(kAdmin | kAclDangerous), "dangerous");
  add_if(has(kAclConnection) && own != "connection", "connection");
  add_if(!own.empty() && is_listed_late, own);
  return names;
}

}  // namespace redwing
