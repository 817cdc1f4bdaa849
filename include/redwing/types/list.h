// A list. A short one is packed into its record, as a 2-byte count and one run (list_run.h); a longer one is a
// sequence of chunks that each hold a run (src/types/chunked_list.h).
#pragma once

#include "redwing/base/function_ref.h"
#include "redwing/types/kind.h"
#include "redwing/types/list_run.h"

namespace redwing {

extern const Kind kListKind;

// Reads a list, or no value, which is an empty list.
class ListView {
 public:
  explicit ListView(const Value& value) : value_(value) {}

  size_t size() const;

  // Visits `count` elements, after skipping `skip` from one end. An element is valid only during its call.
  template <class Visit>
  void for_each(ListEnd from, size_t skip, size_t count, Visit visit) const {
    char scratch[kMaxNumberChars];
    walk(from, skip, count, [&](const char* at) {
      visit(ListElement::read(at, scratch));
      return true;
    });
  }

  // Looks at `count` elements from one end, and gives `found` the index of each that equals `text` until it returns
  // false.
  void find(Bytes text, ListEnd from, size_t count, FunctionRef<bool(size_t)> found) const;

  // Requests the cache lines of `count` elements from `index`, in stages. True if there is another stage.
  bool prefetch(unsigned stage, size_t index, size_t count) const;

 private:
  ListRun run_holding(size_t index) const;

  template <class Step>
  void walk(ListEnd from, size_t skip, size_t count, Step step) const {
    while (count > 0) {
      const size_t index = from == ListEnd::left ? skip : size() - 1 - skip;
      const ListRun run = run_holding(index);
      const size_t inside = index - run.first;
      const size_t available = from == ListEnd::left ? run.count - inside : inside + 1;
      const size_t taken = available < count ? available : count;
      if (from == ListEnd::left) {
        const char* at = run.seek(inside);
        for (size_t i = 0; i < taken; ++i, at = ListElement::next(at)) {
          if (!step(at)) return;
        }
      } else {
        const char* at = run.seek(inside + 1);
        for (size_t i = 0; i < taken; ++i) {
          at = ListElement::previous(at);
          if (!step(at)) return;
        }
      }
      skip += taken;
      count -= taken;
    }
  }

  const Value& value_;
};

// Changes a list. Indexes and counts must be within it, and no text may be a view of it.
class List : public ListView {
 public:
  explicit List(MutableValue& value) : ListView(value), value_(value) {}

  // Creates the list if there is no value.
  void push(ListEnd end, Bytes text);
  void drop(ListEnd end, size_t count);
  // Before the element at `index`, which may be size().
  void insert(size_t index, Bytes text);
  void set(size_t index, Bytes text);
  // Removes at most `limit` elements that equal `text`, those nearest to one end. Returns how many.
  size_t remove(Bytes text, ListEnd from, size_t limit);

 private:
  void replace(size_t index, size_t removed, const ListElement& element);
  char* splice_packed(size_t index, size_t removed, size_t inserted, size_t inserted_bytes);
  bool stays_packed(size_t added_bytes);
  void pack_if_short();

  MutableValue& value_;
};

}  // namespace redwing
