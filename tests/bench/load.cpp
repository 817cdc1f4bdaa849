// redwing-load: sends pipelined commands from many connections, and prints what it measured as JSON.

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <deque>
#include <future>
#include <stdexcept>

#include "connection.h"
#include "histogram.h"
#include "request_template.h"

namespace redwing::bench {
namespace {

constexpr const char* kUsage = R"(usage: redwing-load --address PORT|PATH [OPTION]... COMMAND...
Sends the commands in turn to a port on loopback or to a Unix socket.
  --clients N    connections (50)
  --depth N      commands in flight on each (32)
  --seconds S    stop after this long, or
  --requests N   ... after this many commands
  --rate N       commands a second; latency then counts from when each was due
  --protocol N   2 or 3 (2)
  --tls          connect through TLS
  --listeners N  more connections, not timed, that each send...
  --listen TEXT  ... this SUBSCRIBE once, or this blocking command again and again
  --probe        also time PINGs from another connection, and report the slowest)";
constexpr uint64_t kNanosPerSecond = 1'000'000'000;
constexpr uint64_t kNever = UINT64_MAX;
constexpr useconds_t kProbeIntervalMicros = 500;

struct Options {
  std::string address;
  size_t clients = 50;
  size_t depth = 32;
  uint64_t duration_ns = kNever;
  uint64_t requests = kNever;
  double rate = 0;
  std::string protocol = "2";
  bool tls = false;
  size_t listeners = 0;
  std::string listen;
  bool probe = false;
  std::vector<RequestTemplate> commands;
};

void set_option(Options& options, const std::string& name, const std::string& value) {
  if (name == "--address") {
    options.address = value;
  } else if (name == "--clients") {
    options.clients = std::stoul(value);
  } else if (name == "--depth") {
    options.depth = std::stoul(value);
  } else if (name == "--seconds") {
    options.duration_ns = std::stod(value) * kNanosPerSecond;
  } else if (name == "--requests") {
    options.requests = std::stoull(value);
  } else if (name == "--rate") {
    options.rate = std::stod(value);
  } else if (name == "--protocol") {
    options.protocol = value;
  } else if (name == "--listeners") {
    options.listeners = std::stoul(value);
  } else if (name == "--listen") {
    options.listen = value + "\r\n";
  } else {
    throw std::invalid_argument("unknown option " + name);
  }
}

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (!argument.starts_with("--")) {
      options.commands.emplace_back(argument);
    } else if (argument == "--probe") {
      options.probe = true;
    } else if (argument == "--tls") {
      options.tls = true;
    } else if (++i < arguments.size()) {
      set_option(options, argument, arguments[i]);
    } else {
      throw std::invalid_argument(kUsage);
    }
  }
  const bool endless = options.duration_ns == kNever && options.requests == kNever;
  if (options.address.empty() || options.commands.empty() || options.clients == 0 || options.depth == 0 || endless) {
    throw std::invalid_argument(kUsage);
  }
  return options;
}

uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kNanosPerSecond + time.tv_nsec;
}

// Without a rate, a client sends `depth` commands, reads all their replies, and repeats, as client libraries do.
// With one, each command goes out when it is due, on the next client that has fewer than `depth` in flight.
class Load {
 public:
  explicit Load(Options& options) : options_(options) {
    for (size_t i = 0; i < options.clients + options.listeners; ++i) {
      Client& client = (i < options.clients ? clients_ : listeners_).emplace_back(options);
      client.listens = i >= options.clients;
      // A reply shows that the server has accepted the connection, which is then not part of the first latency.
      client.connection.call(options.protocol == "2" ? "PING\r\n" : "HELLO " + options.protocol + "\r\n");
      watch(EPOLL_CTL_ADD, client.connection.descriptor(), EPOLLIN, &client);
    }
    watch(EPOLL_CTL_ADD, timer_, EPOLLIN | EPOLLET, nullptr);
  }

  void run() {
    for (Client& listener : listeners_) listen(listener);
    start_ns_ = now_ns();
    for (Client& client : clients_) send_batch(client);
    std::array<epoll_event, 128> events;
    while (latency_.total() < issued_ || has_more(now_ns())) {
      send_due();
      const int ready = checked(epoll_wait(epoll_, events.data(), events.size(), -1), "epoll_wait");
      for (int i = 0; i < ready; ++i) {
        auto* client = static_cast<Client*>(events[i].data.ptr);
        if (client == nullptr) continue;
        if (events[i].events & EPOLLOUT) flush(*client);
        if (events[i].events & ~EPOLLOUT) receive(*client);
      }
    }
    elapsed_ns_ = now_ns() - start_ns_;
  }

  const Histogram& latency() const { return latency_; }
  uint64_t elapsed_ns() const { return elapsed_ns_; }

 private:
  struct Client {
    explicit Client(const Options& options) : connection(options.address, options.tls) {}
    Connection connection;
    std::deque<uint64_t> start_times_ns;
    bool awaits_room = false;
    bool listens = false;
  };

  void watch(int operation, int descriptor, uint32_t events, Client* client) const {
    epoll_event event{events, {client}};
    checked(epoll_ctl(epoll_, operation, descriptor, &event), "epoll_ctl");
  }

  uint64_t next_due_ns() const { return start_ns_ + static_cast<uint64_t>(issued_ / options_.rate * kNanosPerSecond); }

  bool has_more(uint64_t now) const {
    return issued_ < options_.requests && (options_.rate > 0 ? next_due_ns() : now) - start_ns_ < options_.duration_ns;
  }

  void enqueue(Client& client, uint64_t start_time_ns) {
    options_.commands[issued_++ % options_.commands.size()].append_next(client.connection.output(), draws_);
    client.start_times_ns.push_back(start_time_ns);
  }

  void flush(Client& client) {
    const bool awaits_room = !client.connection.flush();
    if (awaits_room == client.awaits_room) return;
    client.awaits_room = awaits_room;
    watch(EPOLL_CTL_MOD, client.connection.descriptor(), awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN, &client);
  }

  void send_batch(Client& client) {
    if (options_.rate > 0 || !client.start_times_ns.empty()) return;
    const uint64_t now = now_ns();
    while (client.start_times_ns.size() < options_.depth && has_more(now)) enqueue(client, now);
    flush(client);
  }

  void send_due() {
    if (options_.rate <= 0) return;
    const uint64_t now = now_ns();
    const size_t first_turn = turn_;
    const auto has_room = [&] { return issued_ - latency_.total() < options_.depth * clients_.size(); };
    while (has_more(now) && next_due_ns() <= now && has_room()) {
      Client& client = clients_[turn_++ % clients_.size()];
      if (client.start_times_ns.size() < options_.depth) enqueue(client, next_due_ns());
    }
    for (size_t turn = first_turn; turn < std::min(turn_, first_turn + clients_.size()); ++turn) {
      flush(clients_[turn % clients_.size()]);
    }
    if (!has_more(now) || !has_room()) return;
    itimerspec alarm{};
    alarm.it_value.tv_sec = next_due_ns() / kNanosPerSecond;
    alarm.it_value.tv_nsec = next_due_ns() % kNanosPerSecond;
    checked(timerfd_settime(timer_, TFD_TIMER_ABSTIME, &alarm, nullptr), "timerfd_settime");
  }

  void listen(Client& listener) {
    listener.connection.output() += options_.listen;
    flush(listener);
  }

  void receive(Client& client) {
    size_t replies = client.connection.receive(buffer_);
    if (client.listens) {
      if (replies > 0 && !options_.listen.starts_with("SUBSCRIBE")) listen(client);
      return;
    }
    if (replies > client.start_times_ns.size()) throw std::runtime_error("more replies than commands");
    for (const uint64_t now = now_ns(); replies > 0; --replies) {
      latency_.add(now - client.start_times_ns.front());
      client.start_times_ns.pop_front();
    }
    send_batch(client);
  }

  Options& options_;
  const int epoll_ = checked(epoll_create1(0), "epoll_create1");
  const int timer_ = checked(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
  std::deque<Client> clients_;
  std::deque<Client> listeners_;
  std::vector<char> buffer_ = std::vector<char>(256 << 10);
  Histogram latency_;
  uint64_t start_ns_ = 0;
  uint64_t elapsed_ns_ = 0;
  uint64_t issued_ = 0;
  uint64_t draws_ = 0;
  size_t turn_ = 0;
};

// Times PINGs on a thread of its own for as long as it lives.
class PauseProbe {
 public:
  void start(const Options& options) {
    worst_ns_ = std::async(std::launch::async, [this, &options] {
      Connection connection(options.address, options.tls);
      connection.call("PING\r\n");
      uint64_t worst_ns = 0;
      do {
        const uint64_t sent_ns = now_ns();
        connection.call("PING\r\n");
        worst_ns = std::max(worst_ns, now_ns() - sent_ns);
        usleep(kProbeIntervalMicros);
      } while (!stopping_);
      return worst_ns;
    });
  }

  ~PauseProbe() { stopping_ = true; }

  // The slowest round trip, or 0 if it was never started.
  uint64_t stop() {
    stopping_ = true;
    return worst_ns_.valid() ? worst_ns_.get() : 0;
  }

 private:
  std::atomic<bool> stopping_ = false;
  std::future<uint64_t> worst_ns_;
};

void measure(Options options) {
  Load load(options);
  PauseProbe probe;
  if (options.probe) probe.start(options);
  load.run();
  const Histogram& latency = load.latency();
  std::printf(R"({"requests": %)" PRIu64 R"(, "seconds": %.6f, "p50_ms": %.4f, "p99.9_ms": %.4f, "max_ms": %.4f)",
              latency.total(), load.elapsed_ns() / 1e9, latency.quantile(0.5) / 1e6, latency.quantile(0.999) / 1e6,
              latency.max() / 1e6);
  if (options.probe) std::printf(R"(, "pause_ms": %.4f)", probe.stop() / 1e6);
  std::puts("}");
}

}  // namespace
}  // namespace redwing::bench

int main(int argc, char** argv) {
  try {
    redwing::bench::measure(redwing::bench::parse_options({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
