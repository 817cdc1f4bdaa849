#pragma once

#include "redwing/base/text.h"

namespace redwing::log {

enum class Level : uint8_t { debug, verbose, notice, warning, nothing };

// One line in Redis's layout. Control characters are escaped, so a user's text cannot forge a line.
void write(Level level, Pieces message);

inline void verbose(Pieces message) { write(Level::verbose, message); }
inline void notice(Pieces message) { write(Level::notice, message); }
inline void warning(Pieces message) { write(Level::warning, message); }

void set_level(Level level);
// An empty path means standard output. Throws if the file cannot be opened.
void set_file(const std::string& path);

}  // namespace redwing::log
