#pragma once

#include "core/operations/promote/survey.hpp"

// Tells the user about the consequences of a promotion that the command cannot prevent.
namespace core {

/// Adds the warnings about the objects of `Survey::promotion` that Karmada does not manage yet.
void add_promotion_warnings(Survey& survey);

}  // namespace core
