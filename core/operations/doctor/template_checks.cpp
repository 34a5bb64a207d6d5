#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/detector/binding_collector.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "core/operations/doctor/checks.hpp"

namespace core {
namespace {

/// Reports a binding whose template has an API version that discovery does not list.
void check_unserved_version(View& view, const Binding& binding, Findings& findings) {
  const TemplateRef& resource = binding.resource;
  const ObjectRef ref = binding.ref();
  const auto is_left = is_uncollectable(view, binding);
  if (is_left.is_present() && *is_left) {
    findings.push_back(
        {checks::k_orphan_binding, k_control_plane.cluster, describe(ref),
         fmt::format("its template, {}, is deleted, and the garbage collector cannot map {}; "
                     "deleting the binding {} the members",
                     describe_template(resource), resource.api_version,
                     binding.preserve ? "leaves the copies on" : "deletes the copies from"),
         hints::kubectl(k_control_plane.cluster, "delete", ref)});
    return;
  }
  const auto found = find_template(view, resource);
  // The template is gone and the binding has no owner, so the binding was kept on purpose.
  if (is_left.is_present() && found.is_absent()) {
    return;
  }
  const Unknown* unknown = first_unknown(is_left, found);
  const std::string state = unknown != nullptr
                                ? unknown->error.cause
                                : "the template is served as " + found->text("apiVersion");
  findings.push_back(
      {checks::k_unserved_version, k_control_plane.cluster, describe(ref),
       fmt::format("the copies of {} are not updated, since {} is not served: {}",
                   describe_template(resource), resource.api_version, state),
       "make its policy select a version that is served: " +
           hints::kubectl(
               k_control_plane.cluster,
               {"api-resources", "--api-group=" + ResourceType{resource.api_version}.group()})});
}

void check_removed_scripts(View& view, const Binding& binding, Findings& findings) {
  const bool is_recorded = !binding.object.annotation(k_scripts_annotation).empty();
  const bool may_use_scripts = !is_built_in(binding.resource.api_version) &&
                               (binding.replicas != 0 || binding.propagate_deps);
  if (!is_recorded && !may_use_scripts) {
    return;
  }
  const Hint listing =
      hints::kubectl(k_control_plane.cluster, {"get", kinds::k_customization.plural});
  const auto interpreter = interpreter_for(view, binding);
  if (interpreter.has_failed() && interpreter.unknown().error.reason != k_unsupported) {
    findings.push_back(unknown_finding(k_control_plane.cluster, "the interpreter's scripts",
                                       interpreter.unknown().error, listing));
  } else if (interpreter.is_present() && !interpreter->removed_scripts.empty()) {
    findings.push_back({checks::k_removed_script, k_control_plane.cluster,
                        describe_template(binding.resource),
                        describe_removed_scripts(interpreter->removed_scripts), listing});
  }
}

}  // namespace

void check_templates(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                     Findings& findings) {
  if (!snapshot.bindings) {
    return;
  }
  for (const Binding& binding : *snapshot.bindings) {
    if (is_being_removed(binding) || !options.covers(binding)) {
      continue;
    }
    const TemplateRef& resource = binding.resource;
    const auto type = view.type_of(k_control_plane, resource.api_version, resource.kind);
    if (type.is_unknown()) {
      findings.push_back(unknown_finding(
          k_control_plane.cluster, "the templates in " + resource.api_version, type.unknown().error,
          hints::kubectl(k_control_plane.cluster, {"get", "apiservices"})));
    } else if (type.is_absent()) {
      check_unserved_version(view, binding, findings);
    } else {
      check_removed_scripts(view, binding, findings);
    }
  }
}

}  // namespace core
