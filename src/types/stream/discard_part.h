#pragma once

#include "redwing/types/object.h"

namespace redwing {

// Frees a piece of a stream as discard() frees a value: in slices, if it is large.
template <class Part>
void discard_part(Part part) {
  class Holder final : public Object {
   public:
    explicit Holder(Part&& held) : part_(std::move(held)) {}
    size_t memory_usage() const override { return part_.memory_usage(); }
    std::unique_ptr<Object> clone() const override { return nullptr; }
    bool release_some() override { return part_.release_some(); }

   private:
    Part part_;
  };
  discard(std::make_unique<Holder>(std::move(part)));
}

}  // namespace redwing
