#pragma once

#include "fuzz/playground.h"

namespace redwing::fuzz {

// Gives any bytes to one parser. It may crash or throw only if Redwing has a fault.
using Target = void (*)(Playground&, Bytes input);

// Throws std::out_of_range if there is none of that name.
Target target_named(Bytes name);

void fuzz_rdb(Playground& playground, Bytes input);
void fuzz_restore(Playground& playground, Bytes input);
void fuzz_log(Playground& playground, Bytes input);
void fuzz_hyperloglog(Playground& playground, Bytes input);
void fuzz_bloom(Playground& playground, Bytes input);

}  // namespace redwing::fuzz
