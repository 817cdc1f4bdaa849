#include "redwing/base/version.h"

namespace redwing {

Bytes redwing_version() { return REDWING_VERSION; }

}  // namespace redwing
