#include "redwing/engine/module.h"

#include "redwing/base/log.h"
#include "redwing/engine/engine.h"
#include "redwing/engine/info.h"
#include "redwing/engine/settings.h"

namespace redwing {
namespace {

std::string refusal(Bytes path) {
  return concat({"the module ", quote(path), " is not built in, and Redwing does not load shared libraries"});
}

class Modules final : public Service {
 public:
  explicit Modules(std::initializer_list<Module> modules) : all(modules) {}

  const Module* for_path(Bytes path) const {
    const Bytes file_name = path.substr(path.rfind('/') + 1);
    for (const Module& module : all) {
      for (const Bytes name : module.file_names) {
        if (name == file_name) return &module;
      }
    }
    return nullptr;
  }

  // `line` is a path and the module's arguments.
  void request(Bytes line) {
    if (line.empty()) return;
    // The path may hold spaces too, so it ends at the first word that completes a known one.
    for (const Bytes word : split(line, ' ')) {
      const Bytes path = line.substr(0, word.data() + word.size() - line.data());
      if (const Module* module = for_path(path)) {
        notices_.push_back(concat({"Module '", module->name, "' is built in, so ", quote(path), " is not loaded",
                                   path == line ? "" : " and its arguments are ignored"}));
        return;
      }
    }
    throw SettingError(refusal(line));
  }

  // Only now is it known where the log goes.
  void start() override {
    for (const std::string& notice : notices_) log::notice({notice});
  }

  const std::vector<Module> all;

 private:
  std::vector<std::string> notices_;
};

void module_load(Call& call) {
  if (call.engine.get<Modules>().for_path(call.args[2]) == nullptr) fail({"ERR ", refusal(call.args[2])});
  if (call.args.size() > 3) fail("ERR a built-in module takes no arguments: use CONFIG SET");
  call.reply.ok();
}

void module_unload(Call& call) {
  for (const Module& module : call.engine.get<Modules>().all) {
    if (module.name == call.args[2]) fail("ERR Error unloading module: it is built in");
  }
  fail("ERR Error unloading module: no such module with that name");
}

constexpr CommandFlags kLoadFlags = kAdmin | kNoScript | kNoAsyncLoading;

// clang-format off
constexpr CommandRow kRows[] = {
    {"module", nullptr, -2, 0, {}, "",
     "Shows the built-in modules."},
    {"module|list", list_modules, 2, kAdmin | kNoScript, {}, "",
     "Lists the built-in modules."},
    {"module|load", module_load, -3, kLoadFlags, {}, "path [arg...]",
     "Accepts the file name of a built-in module, and refuses any other."},
    {"module|loadex", module_load, -3, kLoadFlags, {}, "path [CONFIG name value]... [ARGS args...]",
     "The same as MODULE LOAD."},
    {"module|unload", module_unload, 3, kLoadFlags, {}, "name",
     "Refuses, because built-in modules stay."},
};
// clang-format on

}  // namespace

void list_modules(Call& call) {
  const std::vector<Module>& modules = call.engine.get<Modules>().all;
  call.reply.array(modules.size());
  for (const Module& module : modules) {
    call.reply.map(4);
    for (const Bytes word : {Bytes("name"), module.name, Bytes("ver")}) call.reply.bulk(word);
    call.reply.integer(module.version);
    for (const Bytes word : {"path", "", "args"}) call.reply.bulk(word);
    call.reply.array(0);
  }
}

void add_modules(Engine& engine, std::initializer_list<Module> modules) {
  Modules& service = engine.add<Modules>(modules);
  add_commands(engine, {"server"}, kRows);
  Setting& setting = engine.settings().add(
      {"loadmodule", "", "A module's file. Accepted if that module is built in; any other stops the start."},
      [&service](Bytes line) { service.request(line); }, [] { return std::string(); });
  setting.is_fixed = setting.takes_words = true;

  for (const Module& module : modules) {
    module.install(engine);
    engine.info().add("modules", [module](InfoWriter& out) {
      out.field("module", concat({"name=", module.name, ",ver=", module.version,
                                  ",api=1,filters=0,usedby=[],using=[],options=[]"}));
    });
  }
}

}  // namespace redwing
