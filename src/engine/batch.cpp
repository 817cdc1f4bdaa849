#include "redwing/engine/batch.h"

namespace redwing {
namespace {

// Beyond these, prefetched lines would push each other out of the cache.
constexpr size_t kMaxWords = 512;
constexpr size_t kMaxProbes = 512;
constexpr size_t kMaxValuePrefetchBytes = 512;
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
  prefetch_keys();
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

void Batch::probe_keys_of(const Request& request, const KeySpec& spec) {
  KeyRange range = {static_cast<size_t>(spec.index), static_cast<size_t>(spec.index) + 1};
  if (spec.form != KeySpec::Form::range || spec.last != 0 || !spec.keyword.empty()) {
    range = spec.range_in(request.args).value_or(KeyRange{});
  }
  const Table<Entry>& table = engine_.keyspace.database(request.client->db).keys().entries;
  const bool has_hook = request.command->prefetch != nullptr && &spec == request.command->keys.data();
  for (size_t i = range.first; i < range.end && i < request.args.size() && probes_.size() < kMaxProbes;
       i += spec.step) {
    const uint64_t hash = request.hashes[i] = hash_bytes(request.args[i]);
    table.prefetch_buckets(hash);
    probes_.push_back({&table, {request.args[i], hash}, nullptr, has_hook && i == range.first ? &request : nullptr});
  }
}

[[gnu::flatten]] void Batch::prefetch_keys() {
  probes_.clear();
  for (const Slot& slot : std::span(slots_.data(), slot_count_)) {
    const Request& request = slot.request;
    if (request.command == nullptr || !request.command->accepts(request.args.size())) continue;
    for (const KeySpec& spec : request.command->keys) {
      if (spec.form == KeySpec::Form::none) break;
      probe_keys_of(request, spec);
    }
  }
  for (KeyProbe& probe : probes_) probe.entry = probe.table->prefetch_node(probe.key.hash);
  prefetch_values();
}

void Batch::prefetch_values() {
  hooks_.clear();
  for (const KeyProbe& probe : probes_) {
    if (probe.entry == nullptr) continue;
    const char* entry = probe.entry;
    if (!same_bytes(Entry::key(entry), probe.key.bytes)) [[unlikely]] {
      const TableCore::Position position = probe.table->find(probe.key);
      if (!position) continue;
      entry = position.node();
    }
    const Value value = Entry::value(entry);
    if (!value.is_packed()) {
      prefetch(&value.object(), kCacheLineBytes);
    } else {
      const Bytes packed = value.packed();
      prefetch(packed.data(), std::min(packed.size(), kMaxValuePrefetchBytes));
    }
    if (const Request* request = probe.request) {
      hooks_.emplace_back(request->command->prefetch, Prefetch{value, request->args, 0, nullptr, 0, request->hashes});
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
