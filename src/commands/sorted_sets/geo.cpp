// Commands that add places and read them by name.
#include "geo.h"

#include <charconv>

#include "redwing/commands/sorted_sets.h"

namespace redwing::sorted_set_commands {
namespace {

std::string with_six_decimals(double value) {
  // The largest double has 309 digits.
  char text[400];
  return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed, 6).ptr};
}

void geoadd(Call& call) {
  ArgReader args = call.args_from(2);
  AddOptions options;
  while (const auto flag = args.accept_one<bool*>(
             {{"NX", &options.only_new}, {"XX", &options.only_existing}, {"CH", &options.counts_changed}})) {
    **flag = true;
  }
  if (args.done() || args.remaining() % 3 != 0 || (options.only_new && options.only_existing)) fail(kSyntaxError);
  const size_t first_member = call.args.size() - args.remaining() + 2;
  std::vector<double> scores(args.remaining() / 3);
  for (double& score : scores) {
    score = geo_score(next_point(args));
    args.next();
  }
  add_members(call, options, scores, first_member, 3);
}

// Replies with an array that has one item for each member named.
template <class Write>
void for_each_place(Call& call, const Write& write) {
  const SortedSet set = read_sorted_set(call, 1);
  call.reply.array(call.args.size() - 2);
  set.for_each_score(
      call.args.size() - 2, [&](size_t index) { return call.hashed(2 + index); },
      [&](size_t, std::optional<double> score) { write(score ? std::optional(geo_point(*score)) : std::nullopt); });
}

void geopos(Call& call) {
  for_each_place(
      call, [&](std::optional<GeoPoint> point) { point ? write_point(call.reply, *point) : call.reply.null_array(); });
}

void geohash(Call& call) {
  for_each_place(
      call, [&](std::optional<GeoPoint> point) { point ? call.reply.bulk(geohash_text(*point)) : call.reply.null(); });
}

void geodist(Call& call) {
  if (call.args.size() > 5) fail(kSyntaxError);
  const double unit = call.args.size() == 5 ? to_unit(call.args[4]) : 1;
  const SortedSet set = read_sorted_set(call, 1);
  const std::optional<double> from = set.score(call.hashed(2));
  const std::optional<double> to = set.score(call.hashed(3));
  if (!from || !to) return call.reply.null();
  write_distance(call.reply, metres_between(geo_point(*from), geo_point(*to)) / unit);
}

constexpr CommandRow kRows[] = {
    {"geoadd",
     geoadd,
     -5,
     kWrite | kDenyOom,
     {key_at(1, kUpdates)},
     "key [NX|XX] [CH] <longitude latitude member>...",
     "Adds places to a sorted set, or moves them."},
    {"geopos",
     geopos,
     -2,
     kReadOnly,
     {key_at(1, kReads)},
     "key [member...]",
     "Gives the coordinates of places.",
     prefetch_scores},
    {"geohash",
     geohash,
     -2,
     kReadOnly,
     {key_at(1, kReads)},
     "key [member...]",
     "Gives places as standard geohash text.",
     prefetch_scores},
    {"geodist",
     geodist,
     -4,
     kReadOnly,
     {key_at(1, kReads)},
     "key member1 member2 [M|KM|FT|MI]",
     "Measures the distance between two places.",
     prefetch_scores},
};

}  // namespace

GeoPoint next_point(ArgReader& args) {
  const GeoPoint point{args.next_double(), args.next_double()};
  if (!is_indexable(point)) {
    fail({"ERR invalid longitude,latitude pair ", with_six_decimals(point.longitude), ",",
          with_six_decimals(point.latitude)});
  }
  return point;
}

double to_unit(Bytes word) {
  word = excerpt(word);
  return ArgReader({&word, 1})
      .next_one<double>({{"M", 1}, {"KM", 1000}, {"FT", 0.3048}, {"MI", 1609.34}},
                        "ERR unsupported unit provided. please use M, KM, FT, MI");
}

void write_point(Reply& reply, GeoPoint point) {
  reply.array(2);
  reply.real(point.longitude);
  reply.real(point.latitude);
}

// Always four decimals.
void write_distance(Reply& reply, double distance) {
  constexpr uint64_t kScale = 10000;
  const auto scaled = static_cast<uint64_t>(std::llrint(distance * kScale));
  char text[2 * kMaxNumberChars];
  char* point = write_unsigned(text, scaled / kScale);
  // A leading 1 keeps the zeros, and the point takes its place.
  const char* end = write_unsigned(point, kScale + scaled % kScale);
  *point = '.';
  reply.bulk(Bytes(text, end - text));
}

}  // namespace redwing::sorted_set_commands

namespace redwing {

void add_geo_commands(Engine& engine) {
  using namespace sorted_set_commands;
  add_commands(engine, kGeoGroup, kRows);
  add_geo_search_commands(engine);
}

}  // namespace redwing
