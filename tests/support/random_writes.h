#pragma once

#include "support/test_server.h"

namespace redwing {

// Sends seeded writes of every type, with short deadlines, to small and big values in three databases.
class RandomWrites {
 public:
  RandomWrites(TestServer& server, uint64_t seed) : server_(server), random_(seed) {}

  // Gives each type a value that a snapshot must take in several slices and blocks, and adds many small keys.
  void fill();
  void send(int count);

 private:
  std::string expand(Bytes pattern);
  void send_one_of(std::span<const Bytes> patterns);
  void repeat(Bytes command, Bytes arguments, int count);

  TestServer& server_;
  Random random_;
  uint64_t serial_ = 0;
};

// All that a server holds and has not expired, as its commands tell it and not as the code that saves it does.
using DataModel = std::map<std::string, std::string>;
DataModel model_of(TestServer& server);
// Empty if there is none.
std::string first_difference(const DataModel& wanted, const DataModel& found);

}  // namespace redwing
