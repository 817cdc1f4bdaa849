#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "redwing/base/log.h"
#include "redwing/base/version.h"
#include "redwing/engine/settings.h"
#include "redwing/persistence/features.h"
#include "redwing/server/config_file.h"
#include "redwing/server/features.h"
#include "server/environment.h"
#include "server/reference.h"
#include "server/server.h"

namespace redwing {
namespace {

void print_help(const Settings& settings) {
  fmt::print(
      "Usage: redwing-server [FILE] [--SETTING VALUE]...\n"
      "       redwing-server --help | --version | --reference commands|settings\n\n"
      "FILE is in the syntax of redis.conf. Flags override it.\n\nSettings, with their defaults:\n");
  for (const auto& setting : settings.all()) {
    if (setting->has_no_effect) continue;
    fmt::print("  --{} {}\n        {}\n", setting->name, quote(setting->default_value), setting->help);
  }
}

void add_log_settings(Settings& settings) {
  static log::Level level;
  static std::string file;
  Setting& row = settings.add_choice({"loglevel", "notice", "The least important messages to log."}, level,
                                     {"debug", "verbose", "notice", "warning", "nothing"});
  row.apply = [] { log::set_level(level); };
  settings.add_text({"logfile", "", "The file to log to; empty for standard output."}, file).is_fixed = true;
}

void print_reference(Bytes page, const Engine& engine) {
  if (page != "commands" && page != "settings") throw std::runtime_error("--reference takes commands or settings");
  fmt::print("{}", page == "commands" ? command_reference(engine.commands) : settings_reference(engine.settings()));
}

void run(Args arguments, Engine& engine, Server& server) {
  add_log_settings(engine.settings());
  add_features(engine);
  const Bytes first = arguments.empty() ? "" : arguments[0];
  if (first == "--help" || first == "-h") {
    print_help(engine.settings());
  } else if (first == "--reference") {
    print_reference(arguments.size() == 2 ? arguments[1] : "", engine);
  } else if (first == "--version" || first == "-v") {
    fmt::print("Redwing server v={} redis={}\n", redwing_version(), kRedisVersion);
  } else {
    load_configuration(engine, arguments);
    apply_environment(engine.settings());
    engine.settings().find("loglevel")->apply();
    log::set_file(engine.settings().find("logfile")->format());
    if (!salvage_if_asked(engine)) server.run();
  }
}

[[noreturn]] void run_and_exit(Args arguments) {
  uint64_t seed = 0;
  fill_secure_random(&seed, sizeof seed);
  Engine engine(system_clock(), seed);
  Server server(engine);
  int status = EXIT_SUCCESS;
  try {
    run(arguments, engine, server);
  } catch (const std::exception& error) {
    fmt::print(stderr, "redwing-server: {}\n", error.what());
    status = EXIT_FAILURE;
  }
  std::fflush(nullptr);
  // Freeing every key one by one would only delay the exit.
  std::_Exit(status);
}

}  // namespace
}  // namespace redwing

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory can
int main(int argc, char** argv) { redwing::run_and_exit(std::vector<redwing::Bytes>(argv + 1, argv + argc)); }
