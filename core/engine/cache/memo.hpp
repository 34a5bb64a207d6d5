#pragma once

#include <memory>
#include <utility>

#include "core/engine/cache/subscriber.hpp"

// The storage behind `View::derived`.
namespace core {

/// A memoised value. The memo subscribes to everything that was read to compute the value. When any
/// of that changes, it drops the value and wakes its own subscribers.
struct Memo final : Subscriber {
  void wake() override {
    if (!std::exchange(is_stale, true)) {
      value.reset();
      topic.wake();
    }
  }

  std::shared_ptr<const void> value;  ///< Null if the value is stale, or if computing it threw.
  bool is_stale = true;
  Topic topic;
};

}  // namespace core
