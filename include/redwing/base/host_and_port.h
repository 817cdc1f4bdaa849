#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

// The parts of "host:port" or "[host]:port".
inline Bytes host_in(Bytes address) {
  const Bytes host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

inline Bytes port_in(Bytes address) { return address.substr(address.rfind(':') + 1); }

}  // namespace redwing
