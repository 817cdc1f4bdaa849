#include "commands/clients/family.h"
#include "commands/clients/tracker.h"

namespace redwing {
namespace {

using Reads = TrackingOptions::Reads;

struct TrackingRequest {
  TrackingOptions options;
  bool opts_in = false;
  bool opts_out = false;
  std::vector<Bytes> prefixes;
};

TrackingRequest parse_tracking(const Call& call) {
  TrackingRequest request;
  TrackingOptions& options = request.options;
  for (ArgReader args = call.args_from(3); !args.done();) {
    if (args.accept("REDIRECT", 1)) {
      if (options.redirect != 0) fail("ERR A client can only redirect to a single other client");
      options.redirect = args.next_int();
      if (find_open_client(call.engine, options.redirect) == nullptr) {
        fail("ERR The client ID you want redirect to does not exist");
      }
    } else if (args.accept("PREFIX", 1)) {
      request.prefixes.push_back(args.next());
    } else {
      *args.next_one<bool*>({{"BCAST", &options.broadcasts},
                             {"OPTIN", &request.opts_in},
                             {"OPTOUT", &request.opts_out},
                             {"NOLOOP", &options.ignores_own_writes}}) = true;
    }
  }
  if (request.opts_in || request.opts_out) options.reads = request.opts_in ? Reads::opt_in : Reads::opt_out;
  return request;
}

void check_modes(const TrackingRequest& request, const Tracking& current) {
  const TrackingOptions& options = request.options;
  if (!options.broadcasts && !request.prefixes.empty()) fail("ERR PREFIX option requires BCAST mode to be enabled");
  constexpr Bytes kHowToSwitch =
      " before disabling tracking for this client, and then re-enabling it with a different mode.";
  if (current.is_on && current.broadcasts != options.broadcasts) {
    fail({"ERR You can't switch BCAST mode on/off", kHowToSwitch});
  }
  if (options.broadcasts && options.reads != Reads::all) fail("ERR OPTIN and OPTOUT are not compatible with BCAST");
  if (request.opts_in && request.opts_out) fail("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if (options.reads != Reads::all && current.reads != Reads::all && options.reads != current.reads) {
    fail({"ERR You can't switch OPTIN/OPTOUT mode", kHowToSwitch});
  }
}

void check_apart(Bytes prefix, Bytes other, Bytes which) {
  if (!prefix.starts_with(other) && !other.starts_with(prefix)) return;
  fail({"ERR Prefix '", excerpt(prefix), "' overlaps with ", which, " prefix '", excerpt(other),
        "'. Prefixes for a single client must not overlap."});
}

void check_prefixes(Args prefixes, const Tracking& current) {
  for (size_t i = 0; i < prefixes.size(); ++i) {
    for (const std::string& other : current.prefixes) check_apart(prefixes[i], other, "an existing");
    for (const Bytes other : prefixes.subspan(i + 1)) check_apart(prefixes[i], other, "another provided");
  }
}

void client_tracking(Call& call) {
  TrackingRequest request = parse_tracking(call);
  auto& tracker = call.engine.get<Tracker>();
  if (to_switch(call.args[2])) {
    check_modes(request, tracking_of(call.client));
    check_prefixes(request.prefixes, tracking_of(call.client));
    if (request.options.broadcasts && request.prefixes.empty()) request.prefixes = {""};
    tracker.turn_on(call.client, request.options, request.prefixes);
  } else {
    tracker.turn_off(call.client);
  }
  call.reply.ok();
}

void client_caching(Call& call) {
  const Tracking& tracking = tracking_of(call.client);
  if (!tracking.is_on) {
    fail("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled");
  }
  const bool caches = call.args_from(2).next_one<bool>({{"YES", true}, {"NO", false}});
  if (tracking.reads != (caches ? Reads::opt_in : Reads::opt_out)) {
    fail({"ERR CLIENT CACHING ", caches ? "YES" : "NO", " is only valid when tracking is enabled in ",
          caches ? "OPTIN" : "OPTOUT", " mode."});
  }
  call.client.state<Tracking>().has_opted = true;
  call.reply.ok();
}

void client_getredir(Call& call) { call.reply.integer(tracking_of(call.client).redirect_for_reply()); }

void client_trackinginfo(Call& call) {
  const Tracking& tracking = tracking_of(call.client);
  const std::pair<Bytes, bool> flags[] = {
      {tracking.is_on ? "on" : "off", true},
      {"bcast", tracking.broadcasts},
      {"optin", tracking.reads == Reads::opt_in},
      {"caching-yes", tracking.reads == Reads::opt_in && tracking.has_opted},
      {"optout", tracking.reads == Reads::opt_out},
      {"caching-no", tracking.reads == Reads::opt_out && tracking.has_opted},
      {"noloop", tracking.ignores_own_writes},
      {"broken_redirect", tracking.has_lost_redirect},
  };
  Reply& reply = call.reply;
  reply.map(3);
  reply.bulk("flags");
  const size_t mark = reply.mark();
  size_t count = 0;
  for (const auto& [name, is_set] : flags) {
    if (!is_set) continue;
    reply.bulk(name);
    ++count;
  }
  reply.close_set(mark, count);
  reply.bulk("redirect");
  reply.integer(tracking.redirect_for_reply());
  reply.bulk("prefixes");
  reply.array(tracking.prefixes.size());
  for (const std::string& prefix : tracking.prefixes) reply.bulk(prefix);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"client|tracking", client_tracking, -3, kClientFlags, {},
     "<ON|OFF> [REDIRECT client-id] [PREFIX prefix]... [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     "Asks to be told when keys that the connection caches change."},
    {"client|caching", client_caching, 3, kClientFlags, {}, "<YES|NO>",
     "Says whether to track the keys of the next command, in the modes OPTIN and OPTOUT."},
    {"client|getredir", client_getredir, 2, kClientFlags, {}, "",
     "Returns the number of the connection that receives this one's invalidations."},
    {"client|trackinginfo", client_trackinginfo, 2, kClientFlags, {}, "",
     "Describes how the connection is tracked."},
};
// clang-format on

}  // namespace

void add_tracking_commands(Engine& engine) {
  engine.add<Tracker>(engine);
  add_commands(engine, kConnectionGroup, kRows);
}

}  // namespace redwing
