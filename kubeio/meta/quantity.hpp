#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"

// Parses, adds and formats resource quantities, like apimachinery's `resource.Quantity`.
namespace kubeio {

/// An amount of a resource, such as `250m` of CPU or `64Gi` of memory.
struct Quantity {
  /// Counted in thousandths of a byte, 64 bits would overflow at 8 PiB, and the disks of a fleet
  /// can add up to more.
  __extension__ using Milli = __int128;
  /// The notations of `1500k`, `1536Ki` and `15e6`.
  enum class Format { decimal, binary, exponent };

  Milli milli = 0;
  Format format = Format::decimal;  ///< The notation for printing. Comparisons ignore it.

  bool operator==(const Quantity& other) const { return milli == other.milli; }
  std::strong_ordering operator<=>(const Quantity& other) const { return milli <=> other.milli; }
};

/// As in Kubernetes, a sum has the format of its first term that is not zero.
[[nodiscard]] Quantity operator+(Quantity left, Quantity right);

/// Rounds away from zero to a whole number of thousandths. The magnitude is capped at 2^63 - 1.
[[nodiscard]] Result<Quantity> parse_quantity(std::string_view text);
/// Returns the canonical form that an API server stores: `1.5Gi` is `1536Mi`, and `0.5` is `500m`.
[[nodiscard]] std::string format_quantity(Quantity quantity);

}  // namespace kubeio
