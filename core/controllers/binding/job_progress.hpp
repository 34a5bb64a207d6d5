#pragma once

#include "core/works/work_for_binding.hpp"

// Works out which clusters still have to run a Job, and how many completions each one gets. A Job's
// completions are immutable on a member and finished work must not run again, so the answer depends
// on the existing Works. A "part" is the copy of the Job on one cluster.
namespace core {

/// The progress of the binding's Job, given the binding's current Works. Empty for any other kind.
[[nodiscard]] JobProgress read_job_progress(const Binding& binding, const Object& resource_template,
                                            const Objects& works);

}  // namespace core
