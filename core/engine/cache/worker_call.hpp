#pragma once

#include <exception>
#include <string>

#include "core/api/aliases.hpp"

namespace core {

/// A function that may crash or never return, such as one that runs a user's script.
struct WorkerCall {
  Json (*function)(const Json& input);
  Json input;
  std::string name;  ///< Calls of one name share one part of the workers' time.
};

/// Ends a decision that needs the result of a worker's call. The decision is made again when the
/// result is there. It is no error value, so that no caller can take it for a failure of the call.
struct CallPending : std::exception {
  explicit CallPending(const std::string& name)
      : wait{.kind = ErrorKind::unfinished, .cause = name + " has not finished yet"} {}

  Error wait;
};

}  // namespace core
