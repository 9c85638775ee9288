#pragma once

#include <concepts>

namespace foldwise::detail {

template <class Signature>
class FunctionRef;

/// A parameter that refers to a callable. Unlike a std::function it allocates nothing, and each
/// type of callable costs the compiler one small function.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> Function>
  FunctionRef(const Function& function) : function_(&function), call_(&call<Function>) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

 private:
  template <class Function>
  static Result call(const void* function, Arguments... arguments) {
    return static_cast<Result>((*static_cast<const Function*>(function))(arguments...));
  }

  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace foldwise::detail
