#include "redwing/engine/batch.h"

#include <utility>

namespace redwing {
namespace {

// Beyond this, prefetched lines would push each other out of the cache.
constexpr size_t kMaxWords = 512;
constexpr unsigned kMaxHookStages = 16;
// How long one client's pipeline may keep the others waiting.
constexpr double kTurnUs = 1000;

bool may_run_long(const Request& request) {
  return request.command != nullptr && request.command->has(kMayRunLong | kRunsQueue);
}

}  // namespace

void Batch::feed(Client& client, Bytes received) {
  const bool is_own_input = !client.input.empty() || !client.can_run();
  if (is_own_input) client.input.append(received);
  if (!client.can_run()) return;
  client.in_batch = true;
  engine_.activate(client);
  sources_.push_back({&client, is_own_input ? client.input.bytes() : received, is_own_input});
  parse_source(sources_.size() - 1);
}

void Batch::parse_source(size_t index) {
  static const auto turn_ticks = static_cast<uint64_t>(kTurnUs * ticks_per_us());
  Client& client = *sources_[index].client;
  const bool replays = client.role == Client::Role::replay;
  Bytes unparsed = sources_[index].rest;
  RequestLimits limits = replays ? RequestLimits{INT32_MAX, INT64_MAX / 2} : engine_.request_limits;
  uint64_t turn_start = 0;
  bool has_long_command = false;
  while (!unparsed.empty()) {
    // Until it has authenticated, each request must run before the next is judged.
    limits.small_only = !replays && client.has_gate(GateId::authentication);
    const size_t first_word = words_.views.size();
    const auto [status, size] = client.parser.parse(unparsed, limits, words_);
    if (status == RequestParser::Status::incomplete) break;
    if (status == RequestParser::Status::malformed) {
      sources_[index].is_malformed = true;
      break;
    }
    const Args args(words_.views.data() + first_word, words_.views.size() - first_word);
    const Command* command = nullptr;
    if (!args.empty()) command = replays ? engine_.commands.find_real(args) : engine_.commands.find(args);
    has_long_command |= command != nullptr && command->has(kMayRunLong);
    const bool is_inline = status == RequestParser::Status::inline_text;
    slots_[slot_count_++] = {
        {&client, command, {}, nullptr, unparsed.substr(0, size), is_inline}, index, first_word, args.size()};
    if (command != nullptr && command->accepts(args.size())) probe_keys(*command, args, client);
    unparsed.remove_prefix(size);
    if (slot_count_ < kCapacity && words_.views.size() < kMaxWords && !limits.small_only) continue;

    if (turn_start == 0) turn_start = read_ticks();
    run();
    if (!client.can_run() || unparsed.empty()) break;
    if (client.link != nullptr && read_ticks() - turn_start > turn_ticks) {
      engine_.resume(client);
      break;
    }
  }
  // Clients that came after a long command would be stuck in this batch, unable to be told BUSY.
  if (has_long_command) finish();
}

void Batch::finish() {
  if (slot_count_ > 0) run();
  settle_sources_before(sources_.size());
  sources_.clear();
  settled_count_ = 0;
}

void Batch::run() {
  hashes_.assign(words_.views.size(), 0);
  const std::span<Slot> slots(slots_.data(), slot_count_);
  for (Slot& slot : slots) {
    slot.request.args = Args(words_.views.data() + slot.first_word, slot.word_count);
    slot.request.hashes = hashes_.data() + slot.first_word;
  }
  prefetch_entries();
  engine_.refresh_time();
  for (const Slot& slot : slots) {
    const Request& request = slot.request;
    Client& client = *request.client;
    if (!client.can_run() || engine_.is_stopped()) [[unlikely]]
      continue;
    // Earlier clients are done, and need not wait for a long command to end.
    if (may_run_long(request)) [[unlikely]]
      settle_sources_before(slot.source);
    if (!request.args.empty() && !engine_.execute(request)) [[unlikely]]
      continue;
    sources_[slot.source].rest.remove_prefix(request.raw.size());
    if (client.reply.buffer().size() >= kOutputPauseBytes) [[unlikely]] {
      if (client.link != nullptr && client.role == Client::Role::normal && client.can_run()) {
        client.wait = Client::Wait::output;
      }
    }
  }
  slot_count_ = 0;
  probe_count_ = 0;
  words_.clear();
}

void Batch::settle_sources_before(size_t index) {
  for (; settled_count_ < index; ++settled_count_) settle(sources_[settled_count_]);
}

void Batch::settle(Source& source) {
  Client& client = *source.client;
  client.in_batch = false;
  if (!client.can_run() || client.is_resumed) {
    // It stopped before the place that its parser had reached.
    client.parser = {};
  } else if (source.is_malformed) {
    client.reply.error(client.parser.error());
    engine_.count_error(client.parser.error());
    engine_.close(client, Client::Closing::after_reply);
  }
  if (source.is_own_input) {
    client.input.consume(client.input.size() - source.rest.size());
    if (client.input.empty()) client.input.release();
  } else {
    client.input.append(source.rest);
  }
}

// The buckets arrive while later requests are parsed.
[[gnu::flatten]] void Batch::probe_keys(const Command& command, Args args, const Client& client) {
  const Table<Entry>& table = engine_.keyspace.database(client.db).keys().entries;
  for (const KeySpec& spec : command.keys) {
    if (spec.form == KeySpec::Form::none) break;
    KeyRange range = {static_cast<size_t>(spec.index), static_cast<size_t>(spec.index) + 1};
    if (spec.form != KeySpec::Form::range || spec.last != 0 || !spec.keyword.empty()) {
      range = spec.range_in(args).value_or(KeyRange{});
    }
    for (size_t i = range.first; i < range.end && i < args.size() && probe_count_ < kMaxProbes; i += spec.step) {
      const uint64_t hash = hash_bytes(args[i]);
      table.prefetch_buckets(hash);
      probes_[probe_count_++] = {&table, hash, static_cast<uint32_t>(slot_count_ - 1), static_cast<uint32_t>(i)};
    }
  }
}

[[gnu::flatten]] void Batch::prefetch_entries() {
  bool has_collections = false;
  for (const KeyProbe& probe : std::span(probes_.data(), probe_count_)) {
    const Request& request = slots_[probe.slot].request;
    request.hashes[probe.argument] = probe.hash;
    probe.table->prefetch_node(probe.hash);
    has_collections |= request.command->looks_inside_values;
  }
  // Otherwise the first requests can run while the entries of later ones are still on their way.
  if (has_collections) prefetch_values();
}

void Batch::prefetch_values() {
  hooks_.clear();
  size_t last_slot = SIZE_MAX;
  for (const KeyProbe& probe : std::span(probes_.data(), probe_count_)) {
    const Request& request = slots_[probe.slot].request;
    const bool is_first_key = std::exchange(last_slot, probe.slot) != probe.slot;
    if (!request.command->looks_inside_values) continue;
    const TableCore::Position position = probe.table->find({request.args[probe.argument], probe.hash});
    if (!position) continue;
    const Value value = Entry::value(position.node());
    if (!value.is_packed()) prefetch(&value.object(), kCacheLineBytes);
    if (is_first_key && request.command->prefetch != nullptr) {
      hooks_.emplace_back(request.command->prefetch, Prefetch{value, request.args, 0, nullptr, 0, request.hashes});
    }
  }
  for (unsigned stage = 0; !hooks_.empty() && stage < kMaxHookStages; ++stage) {
    size_t kept = 0;
    for (auto& hook : hooks_) {
      hook.second.stage = stage;
      if (!hook.first(hook.second)) continue;
      if (&hooks_[kept] != &hook) hooks_[kept] = hook;
      ++kept;
    }
    hooks_.resize(kept);
  }
}

}  // namespace redwing
