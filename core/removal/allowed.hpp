#pragma once

#include <string>
#include <utility>

#include "core/removal/verdict.hpp"

// The only way to build a `Verdict` that allows a removal. Only core/removal may include this
// header, and tools/includes.sh checks that.
namespace core::removal {

struct Allowed {
  [[nodiscard]] static Verdict because(std::string why) {
    Verdict verdict;
    verdict.m_why = std::move(why);
    return verdict;
  }
};

}  // namespace core::removal
