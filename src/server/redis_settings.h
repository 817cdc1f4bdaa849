#pragma once

namespace redwing {

class Engine;

// Adds the settings that Redis has and no feature here does, so that people's config files work. Most are accepted
// without effect, and named in one line of the log. Those that promise some safety accept only their default.
void add_redis_settings(Engine& engine);

}  // namespace redwing
