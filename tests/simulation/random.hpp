#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "core/api/aliases.hpp"

// The simulation's seeded random numbers.
namespace simulation {

/// The C++ standard specifies the output of its engines, but not of its distributions. This class
/// uses no standard distribution, so that a seed gives the same run with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : m_engine(seed) {}

  /// Both ends are included.
  [[nodiscard]] int between(int least, int most) {
    return least + static_cast<int>(m_engine() % static_cast<std::uint64_t>(most - least + 1));
  }
  [[nodiscard]] core::Duration between(std::chrono::milliseconds least,
                                       std::chrono::milliseconds most) {
    return std::chrono::milliseconds(
        between(static_cast<int>(least.count()), static_cast<int>(most.count())));
  }
  [[nodiscard]] bool percent(int chance) { return between(0, 99) < chance; }

  template <class Items>
  [[nodiscard]] typename Items::value_type one_of(const Items& items) {
    return *(items.begin() + between(0, static_cast<int>(items.size()) - 1));
  }
  template <class T>
  [[nodiscard]] T one_of(std::initializer_list<T> items) {
    return one_of<std::initializer_list<T>>(items);
  }

 private:
  std::mt19937_64 m_engine;
};

}  // namespace simulation
