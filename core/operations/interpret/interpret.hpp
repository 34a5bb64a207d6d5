#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/interpreter/script.hpp"
#include "core/operations/interpret/input.hpp"

// The logic of `interpret`: checks and runs the scripts of customizations that are in files.
namespace core {

/// Runs each call as a job of `driver`, in the worker processes and with the limits of the
/// controllers. `print` gets whatever the script has printed.
[[nodiscard]] ScriptRunner blocking_script_runner(Driver& driver,
                                                  std::function<void(const std::string&)> print);

struct CheckedScript {
  enum class State { unset, pass, error };

  const char* operation;
  State state = State::unset;
  std::string error;
};

struct CheckedCustomization {
  const InputValue* value;
  std::vector<std::string> problems;  ///< If there are any, `scripts` is empty.
  std::vector<CheckedScript> scripts;
};

/// Validates each value and loads each of its scripts. Adds every error and warning to `outcome`.
[[nodiscard]] std::vector<CheckedCustomization> check_customizations(
    const std::vector<InputValue>& values, const ScriptRunner& runner, Outcome& outcome);

struct OperationArguments {
  Json object;        ///< For Retain, the desired object.
  Json observed;      ///< Only for Retain.
  Json status_items;  ///< Only for AggregateStatus. The script gets nil for JSON null.
  std::int64_t replicas = 0;
};

/// An operation's results in order, under the names that karmadactl gives them.
using OperationResults = std::vector<std::pair<std::string, Json>>;

/// Runs the operation with the scripts whose customizations target `arguments.object`. Adds every
/// error and warning to `outcome`, and returns no results after an error.
[[nodiscard]] OperationResults run_operation(const std::vector<InputValue>& values,
                                             const InterpreterOperation& operation,
                                             const OperationArguments& arguments,
                                             const ScriptRunner& runner, Outcome& outcome);

}  // namespace core
