#pragma once

#include <type_traits>
#include <utility>

namespace redwing {

template <class Signature>
class FunctionRef;

// A callback parameter: it refers to a callable that outlives the call, and never allocates.
template <class Result, class... Params>
class FunctionRef<Result(Params...)> {
 public:
  template <class Callable>
    requires(!std::is_same_v<Callable, FunctionRef> && std::is_invocable_v<const Callable&, Params...>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* target, Params... params) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Params>(params)...);
        }) {}

  Result operator()(Params... params) const { return invoke_(callable_, std::forward<Params>(params)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Params...);
};

}  // namespace redwing
