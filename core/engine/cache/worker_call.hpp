#pragma once

#include <exception>
#include <string>

#include "core/api/aliases.hpp"

// A function call that runs in a worker process. See `View::call_in_worker`.
namespace core {

/// A function that may crash or never return, such as one that runs a user's script.
struct WorkerCall {
  Json (*function)(const Json& input);
  Json input;
  /// Calls with the same name share one queue, and the queues get equal worker time.
  std::string name;
};

/// Aborts a reconcile that needs the result of a worker call. The task is reconciled again when the
/// result is available. This is an exception and not an `Error`, so that no caller can mistake it
/// for a failure of the call.
struct CallPending : std::exception {
  explicit CallPending(const std::string& name)
      : wait{.kind = ErrorKind::unfinished, .cause = name + " has not finished yet"} {}

  Error wait;
};

}  // namespace core
