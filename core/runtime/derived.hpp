#pragma once

#include <memory>

#include "core/runtime/reader.hpp"

namespace core {

/// What `View::derived` has worked out. It reads on behalf of its own readers, and is dropped as
/// soon as any of that changes.
struct Derived final : Reader {
  void wake() override {
    if (value) {
      value.reset();
      topic.wake();
    }
  }

  std::shared_ptr<const void> value;
  Topic topic;
};

}  // namespace core
