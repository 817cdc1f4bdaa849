// LATENCY HISTOGRAM and INFO latencystats, from the counts by duration that the engine keeps for every command.
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "commands/admin/latency.h"
#include "commands/admin/replies.h"
#include "redwing/commands/core.h"
#include "redwing/engine/info.h"
#include "redwing/engine/settings.h"

namespace redwing {
namespace {

double bucket_end_us(size_t bucket) { return std::ldexp(1, static_cast<int>(bucket)) / ticks_per_us(); }

uint64_t timed_calls(const CommandStats& stats) {
  return std::accumulate(stats.durations.begin(), stats.durations.end(), uint64_t{0});
}

// Takes the calls of a bucket to be spread evenly over it.
double percentile_us(const CommandStats& stats, double percent) {
  double rank = percent / 100 * static_cast<double>(timed_calls(stats));
  size_t bucket = 0;
  for (; bucket + 1 < stats.durations.size(); ++bucket) {
    const auto calls = static_cast<double>(stats.durations[bucket]);
    if (calls > 0 && rank <= calls) return bucket_end_us(bucket) / 2 * (1 + rank / calls);
    rank -= calls;
  }
  return bucket_end_us(bucket);
}

std::vector<double> parse_percentiles(Bytes text) {
  std::vector<double> percentiles;
  for (const Bytes word : split(text, ' ')) {
    const std::optional<double> percent = parse_double(word);
    if (!percent) throw SettingError("Invalid latency-tracking-info-percentiles parameters");
    if (*percent < 0 || *percent > 100) {
      throw SettingError("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }
    percentiles.push_back(*percent);
  }
  return percentiles;
}

class Histograms final : public Service {
 public:
  explicit Histograms(Engine& engine) {
    Settings& settings = engine.settings();
    settings.add_bool({"latency-tracking", "yes", "Whether LATENCY HISTOGRAM and INFO latencystats show anything."},
                      is_on_);
    Setting& percentiles = settings.add(
        {"latency-tracking-info-percentiles", "50 99 99.9", "The percentiles that INFO latencystats shows."},
        [this](Bytes text) { percentiles_ = parse_percentiles(text); },
        [this] { return joined(" ", [](double percent) { return concat({percent}); }); });
    percentiles.takes_words = true;
    engine.info().add("latencystats", [this, &engine](InfoWriter& out) {
      for (const auto& command : engine.commands.all()) write_percentiles(out, *command);
    });
  }

  bool has_figures_for(const Command& command) const { return is_on_ && timed_calls(command.stats) > 0; }

 private:
  template <class Describe>
  std::string joined(Bytes separator, const Describe& describe) const {
    std::string text;
    for (const double percent : percentiles_) text.append(text.empty() ? "" : separator).append(describe(percent));
    return text;
  }

  void write_percentiles(InfoWriter& out, const Command& command) const {
    if (!has_figures_for(command) || percentiles_.empty()) return;
    const auto describe = [&](double percent) {
      return fmt::format("p{}={:.3f}", concat({percent}), percentile_us(command.stats, percent));
    };
    out.field(concat({"latency_percentiles_usec_", command.name}), joined(",", describe));
  }

  bool is_on_ = true;
  std::vector<double> percentiles_;
};

// One entry of a map.
void write_histogram(Reply& reply, const Command& command) {
  // How many calls took at most so many microseconds.
  std::map<int64_t, uint64_t> calls_within;
  uint64_t calls = 0;
  for (size_t bucket = 0; bucket < command.stats.durations.size(); ++bucket) {
    if (command.stats.durations[bucket] == 0) continue;
    calls += command.stats.durations[bucket];
    calls_within[static_cast<int64_t>(std::ceil(bucket_end_us(bucket)))] = calls;
  }
  reply.bulk(command.name);
  reply.map(2);
  integer_entry(reply, "calls", calls);
  reply.bulk("histogram_usec");
  reply.map(calls_within.size());
  for (const auto& [us, count] : calls_within) {
    reply.integer(us);
    reply.integer(count);
  }
}

void latency_histogram(Call& call) {
  const CommandTable& table = call.engine.commands;
  const size_t mark = call.reply.mark();
  size_t count = 0;
  const auto write = [&](const Command& command) {
    if (!call.engine.get<Histograms>().has_figures_for(command)) return;
    write_histogram(call.reply, command);
    ++count;
  };
  if (call.args.size() == 2) {
    for (const auto& command : table.all()) write(*command);
  }
  for (const Bytes name : call.args.subspan(2)) {
    const Command* command = table.named(name);
    if (command == nullptr) continue;
    write(*command);
    for (const Command* subcommand : command->subcommands) write(*subcommand);
    call.require_output(call.reply.mark());
  }
  call.reply.close_map(mark, count);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"latency|histogram", latency_histogram, -2, kLatencyFlags, {}, "[command...]",
     "Returns how many calls of commands took at most each duration."},
};
// clang-format on

}  // namespace

void add_histogram_commands(Engine& engine) {
  engine.add<Histograms>(engine);
  add_commands(engine, kServerGroup, kRows);
}

}  // namespace redwing
