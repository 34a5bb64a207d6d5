#pragma once

#include "core/works/work_for_binding.hpp"

// A Job's completions are immutable on a member, and what has finished must not run again. So the
// Works of a Job depend on those that it already has, and on the parts that have finished.
namespace core {

[[nodiscard]] JobProgress read_job_progress(const Binding& binding, const Object& resource_template,
                                            const Objects& works);

}  // namespace core
