#pragma once

#include <string>
#include <utility>

#include "core/removal/verdict.hpp"

// For core/removal alone, which tools/includes.sh checks.
namespace core::removal {

struct Allowed {
  [[nodiscard]] static Verdict because(std::string why) {
    Verdict verdict;
    verdict.m_why = std::move(why);
    return verdict;
  }
};

}  // namespace core::removal
