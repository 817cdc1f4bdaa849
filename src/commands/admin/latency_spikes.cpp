#include <algorithm>

#include "commands/admin/latency.h"
#include "redwing/commands/core.h"

namespace redwing {
namespace {

using Spike = SpikeHistory::Spike;
using Series = SpikeHistory::Series;

SpikeHistory& history_of(const Call& call) { return call.engine.get<SpikeHistory>(); }

const Series* find_series(const Call& call) {
  const auto found = history_of(call).events.find(call.args[2]);
  return found == history_of(call).events.end() ? nullptr : &found->second;
}

void latency_latest(Call& call) {
  call.reply.array(history_of(call).events.size());
  for (const auto& [event, series] : history_of(call).events) {
    const Spike& last = series.spikes.back();
    call.reply.array(4);
    call.reply.bulk(event);
    for (const int64_t number : {last.unix_seconds, last.duration_ms, series.worst_ms}) call.reply.integer(number);
  }
}

void latency_history(Call& call) {
  const Series* series = find_series(call);
  if (series == nullptr) return call.reply.array(0);
  call.reply.array(series->spikes.size());
  for (const Spike& spike : series->spikes) {
    call.reply.array(2);
    call.reply.integer(spike.unix_seconds);
    call.reply.integer(spike.duration_ms);
  }
}

void latency_reset(Call& call) {
  const Args names = call.args.subspan(2);
  call.reply.integer(std::erase_if(history_of(call).events, [names](const auto& event) {
    return names.empty() ||
           std::any_of(names.begin(), names.end(), [&](Bytes name) { return same_word(name, event.first); });
  }));
}

// A bar for each spike, oldest first.
void latency_graph(Call& call) {
  constexpr int64_t kWidth = 60;
  const Series* series = find_series(call);
  if (series == nullptr) fail({"ERR No samples available for event '", excerpt(call.args[2]), "'"});
  const auto is_shorter = [](const Spike& a, const Spike& b) { return a.duration_ms < b.duration_ms; };
  const auto [low, high] = std::minmax_element(series->spikes.begin(), series->spikes.end(), is_shorter);
  std::string text = concat({call.args[2], " - high ", high->duration_ms, " ms, low ", low->duration_ms,
                             " ms (all time high ", series->worst_ms, " ms)\n"});
  for (const Spike& spike : series->spikes) {
    std::string bar(std::max<int64_t>(1, kWidth * spike.duration_ms / high->duration_ms), '#');
    bar.resize(kWidth, ' ');
    text += concat({bar, " ", spike.duration_ms, " ms, ", call.now_ms() / 1000 - spike.unix_seconds, " s ago\n"});
  }
  call.reply.verbatim(text);
}

void latency_doctor(Call& call) {
  const SpikeHistory& history = history_of(call);
  if (history.events.empty()) {
    return call.reply.verbatim(history.threshold_ms == 0
                                   ? "Latency monitoring is off. Set latency-monitor-threshold to turn it on.\n"
                                   : concat({"No command has taken ", history.threshold_ms, " ms or more.\n"}));
  }
  std::string text;
  for (const auto& [event, series] : history.events) {
    int64_t sum_ms = 0;
    for (const Spike& spike : series.spikes) sum_ms += spike.duration_ms;
    text += concat({event, ": ", series.spikes.size(), " latency spikes (average ",
                    sum_ms / static_cast<int64_t>(series.spikes.size()), " ms, worst ", series.worst_ms, " ms).\n"});
  }
  text += "\nSLOWLOG GET names the commands that took slowlog-log-slower-than microseconds or more.\n";
  if (history.events.contains("fast-command")) {
    text += "A fast-command spike usually means that the server had to wait for a CPU, or for swapped memory.\n";
  }
  call.reply.verbatim(text);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"latency", nullptr, -2, 0, {}, "",
     "Shows how long commands take."},
    {"latency|latest", latency_latest, 2, kLatencyFlags, {}, "",
     "Returns the latest and the worst spike of each event."},
    {"latency|history", latency_history, 3, kLatencyFlags, {}, "event",
     "Returns the time and the milliseconds of an event's spikes."},
    {"latency|graph", latency_graph, 3, kLatencyFlags, {}, "event",
     "Draws an event's spikes as text."},
    {"latency|doctor", latency_doctor, 2, kLatencyFlags, {}, "",
     "Sums up the spikes in words."},
    {"latency|reset", latency_reset, -2, kLatencyFlags, {}, "[event...]",
     "Forgets the spikes of some events, or of all."},
};
// clang-format on

}  // namespace

void SpikeHistory::record(Bytes event, int64_t unix_seconds, int64_t duration_ms) {
  constexpr size_t kMaxSpikes = 160;
  if (threshold_ms == 0 || duration_ms < threshold_ms) return;
  auto& [spikes, worst_ms] = events[std::string(event)];
  worst_ms = std::max(worst_ms, duration_ms);
  if (spikes.empty() || spikes.back().unix_seconds != unix_seconds) spikes.push_back({unix_seconds, 0});
  spikes.back().duration_ms = std::max(spikes.back().duration_ms, duration_ms);
  if (spikes.size() > kMaxSpikes) spikes.pop_front();
}

void add_spike_commands(Engine& engine) { add_commands(engine, kServerGroup, kRows); }

}  // namespace redwing
