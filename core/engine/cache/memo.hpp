#pragma once

#include <memory>
#include <utility>

#include "core/engine/cache/subscriber.hpp"

namespace core {

/// What `View::derived` has worked out. It reads on behalf of its own readers, and is dropped as
/// soon as any of that changes.
struct Derived final : Reader {
  void wake() override {
    if (!std::exchange(is_stale, true)) {
      value.reset();
      topic.wake();
    }
  }

  std::shared_ptr<const void> value;  ///< Also null if working it out has thrown.
  bool is_stale = true;
  Topic topic;
};

}  // namespace core
