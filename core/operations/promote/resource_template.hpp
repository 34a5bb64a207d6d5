#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Turns a member's object into a resource template, and compares templates.
//
// Karmada replaces the member's object with the template, except for the labels and annotations
// that the template lacks and the fields that the kind's `Retain` keeps. Only those may be left out
// of a template. A nodePort, for example, must stay: the control plane would allocate another one,
// and Karmada would send that to the member.
namespace core {

/// The object without what its cluster or Karmada has assigned to it, and with the annotations
/// that let Karmada take over the object on `member`. A Namespace also gets the label that stops
/// its propagation to every member.
[[nodiscard]] Json promoted_template(const Object& object, const std::string& member);

/// The paths at which propagating `stored`, a template as the control plane holds it, would change
/// the member object that `wanted` was made from. The result has no values, which may be secret.
[[nodiscard]] std::vector<std::string> template_differences(const Object& wanted,
                                                            const Object& stored);

}  // namespace core
