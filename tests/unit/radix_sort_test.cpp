#include "redwing/base/radix_sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "redwing/base/random.h"

namespace redwing {
namespace {

// Few keys and letters make many ties, and zero bytes look like the padding of a shorter text.
TEST(RadixSort, AgreesWithAStableSort) {
  Random random(1);
  for (const size_t count : {0, 1, 16, 17, 300, 5000}) {
    for (const size_t prefix : {0, 7, 70}) {
      std::vector<std::pair<uint64_t, std::string>> rows(count);
      std::vector<Keyed> items;
      for (auto& [key, text] : rows) {
        key = random.below(3) << random.below(2) * 62;
        text.assign(prefix, 'p');
        for (size_t left = random.below(12); left > 0; --left) text += random.below(2) == 0 ? '\0' : '\xFF';
        items.push_back({key, items.size()});
      }
      std::vector<size_t> expected(count);
      std::iota(expected.begin(), expected.end(), 0);
      std::stable_sort(expected.begin(), expected.end(), [&](size_t a, size_t b) { return rows[a] < rows[b]; });

      radix_sort(items, [&](size_t index) { return Bytes(rows[index].second); });
      for (size_t i = 0; i < count; ++i) ASSERT_EQ(items[i].index, expected[i]) << count << " items, prefix " << prefix;
    }
  }
}

}  // namespace
}  // namespace redwing
