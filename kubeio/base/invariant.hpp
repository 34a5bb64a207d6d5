#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

// Run-time checks of the program's own logic.
namespace kubeio {

/// Throws `std::logic_error` unless `holds`. The driver and the dispatcher report the exception as
/// an internal error. Never use this function on input from a user or a server, which gets an
/// `Error` instead.
inline void check_invariant(bool holds, std::string_view violation) {
  if (!holds) {
    throw std::logic_error(std::string(violation));
  }
}

}  // namespace kubeio
