#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/membership/cluster_registration.hpp"

// The members that a `join` is to attach: one by name, a fleet file's, or a kubeconfig's.
namespace commands {

struct Applicant {
  core::Enrolment enrolment;
  kubeio::Connection connection;
  std::vector<Error> errors;  ///< Why it cannot be attached, if it cannot.
};

[[nodiscard]] Applicant named_applicant(const Context& context);
/// A file that cannot be read gives one applicant, with the errors.
[[nodiscard]] std::vector<Applicant> applicants_in_file(const Context& context);
[[nodiscard]] Result<std::vector<Applicant>> applicants_in_kubeconfig(const Context& context);

/// The context's name, made a valid cluster name. Empty if nothing of it is left.
[[nodiscard]] std::string cluster_name_for(const std::string& context_name);

}  // namespace commands
