#pragma once

#include <vector>

#include "commands/printers/object_printer.hpp"
#include "commands/util/command.hpp"
#include "core/operations/get/object_request.hpp"

// Prints what `get KIND` reads or watches.
namespace commands {

/// Prints the objects on the console. The outcome has the errors and the warnings.
[[nodiscard]] core::Outcome get_objects(Context& context, core::ClusterAccess& access,
                                        const core::ObjectRequest& request,
                                        const ObjectPrinter& printer);
/// Prints each change, until a signal arrives or stdout is closed. With `watch_only`, does not
/// print the objects that already exist.
[[nodiscard]] core::Outcome get_changes(Context& context, core::ClusterAccess& access,
                                        const core::ObjectRequest& request, ObjectPrinter printer,
                                        bool watch_only);

}  // namespace commands
