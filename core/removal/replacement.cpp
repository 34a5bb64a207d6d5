#include "core/removal/replacement.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "core/removal/allowed.hpp"
#include "core/removal/data.hpp"
#include "core/works/desired_work.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

/// The manifest's replicas, or nothing for a kind that has none.
std::optional<std::int64_t> replicas_in(const Interpreter& interpreter, const Binding& binding,
                                        const Object& manifest) {
  if (interpreter.replicas) {
    const auto replicas = interpreter.replicas(manifest);
    return replicas ? std::optional(replicas->count) : std::nullopt;
  }
  return binding.replicas > 0 && kubeio::has(manifest.json(), "spec.replicas")
             ? std::optional(integer_at(manifest.json(), "spec.replicas"))
             : std::nullopt;
}

/// Whether the manifest is suspended or scaled to zero. This reads the fields that most kinds use,
/// whether or not the interpreter knows the kind's replicas.
bool is_stopped(const Object& manifest) {
  const Json& spec = at(manifest.json(), "spec");
  return kubeio::flag_at(spec, "suspend") ||
         (at(spec, "replicas").is_number() && integer_at(spec, "replicas") == 0);
}

/// Whether the Work's status shows as many replicas as its manifest asks for. For most kinds,
/// Karmada's status does not say which version of the manifest it describes, so "Healthy" may date
/// from before a scale-up.
bool shows_its_replicas(const BoundWork& copy) {
  const std::int64_t count = integer_at(copy.manifest.json(), "spec.replicas");
  const Json& status = at(manifest_status(copy.work), "status");
  // The member's autoscaler decides the number of replicas, which may be zero, so the manifest's
  // count is not required.
  if (copy.manifest.label(k_retain_replicas_label) == "true") {
    return count == 0 || integer_at(status, "availableReplicas") > 0 ||
           integer_at(status, "readyReplicas") > 0;
  }
  for (const char* field : {"availableReplicas", "readyReplicas", "replicas"}) {
    if (kubeio::has(status, field)) {
      return integer_at(status, field) >= count;
    }
  }
  return true;
}

/// Karmada's `Applied` does not say which version of the Work it describes either, and a member
/// refuses to raise a Job's completions. So a Job whose Work has been updated has to show as many
/// active Pods as its manifest calls for.
bool shows_its_pods(const BoundWork& job) {
  if (job.work.meta().generation <= 1 || applied_generation(job.work) != 0 ||
      is_stopped(job.manifest)) {
    return true;
  }
  const Json& spec = at(job.manifest.json(), "spec");
  const Json& status = at(manifest_status(job.work), "status");
  const std::int64_t parallelism = integer_at(spec, "parallelism");
  const std::int64_t succeeded = integer_at(status, "succeeded");
  // A Job without completions starts no Pod once one has succeeded.
  const std::int64_t left = kubeio::has(spec, "completions")
                                ? integer_at(spec, "completions") - succeeded
                                : (succeeded > 0 ? 0 : parallelism);
  return integer_at(status, "active") >= std::min(parallelism, left);
}

Json content_of(const Object& manifest) {
  Json content = pruned(manifest);
  content.erase("metadata");
  // The control plane drops a null when it stores the Work.
  if (at(content, "data").is_null()) {
    content.erase("data");
  }
  return content;
}

bool is_applied(const Object& work) {
  return is_condition_true(work, k_applied_condition) && !work.is_terminating();
}

/// Whether a Service or an Ingress has a load balancer address. A Work that `rescue` has recreated
/// has no status yet, so its object may have one.
bool may_have_address(const Object& work) {
  return !kubeio::has(work.json(), "status.conditions") ||
         !items_at(manifest_status(work), "status.loadBalancer.ingress").empty();
}

bool is_ready_and_staying(const Observed<std::shared_ptr<const Cluster>>& cluster) {
  return cluster.is_present() && (*cluster)->is_ready() && !(*cluster)->object.is_terminating();
}

/// Checks the replacements of one copy.
class Replacements {
 public:
  Replacements(View& view, const WorkInputs& inputs, const Observed<BoundWork>& old,
               const ReplacementOptions& options, bool only_karmada_interprets)
      : m_view(view),
        m_inputs(inputs),
        m_old(old.is_present() ? std::optional(*old) : std::nullopt),
        m_options(options),
        m_only_karmada_interprets(only_karmada_interprets) {}

  [[nodiscard]] Required<Verdict> judge(const Move& move) const {
    std::optional<Verdict> reason_to_stay;
    for (const std::string& cluster : move.replacements) {
      auto verdict = judge_on(cluster, move);
      if (verdict.is_unknown() || (verdict->allows() && move.needs_only_one)) {
        return verdict;
      }
      // Where one replacement is enough, a temporary reason is reported first, because that
      // replacement may still become healthy. Where all are needed, a lasting reason is.
      if (!verdict->allows() &&
          (!reason_to_stay || verdict->is_temporary() == move.needs_only_one)) {
        reason_to_stay = *verdict;
      }
    }
    return reason_to_stay.value_or(
        Allowed::because("its replacement is healthy on " + kubeio::join(move.replacements, ", ")));
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> count(const Object& manifest) const {
    return replicas_in(m_inputs.interpreter, m_inputs.binding, manifest);
  }

  /// The replicas that the replacement must run: those assigned to its cluster, less the number by
  /// which an override had already reduced the old copy.
  [[nodiscard]] std::int64_t replicas_needed(const TargetCluster& target, const Move& move) const {
    const std::int64_t had =
        (m_old ? count(m_old->manifest) : std::nullopt).value_or(move.replicas);
    if (had == 0 || target.replicas == 0) {
      return 0;
    }
    const std::int64_t shortfall = std::max<std::int64_t>(move.replicas - had, 0);
    return move.needs_only_one ? 1 : std::max<std::int64_t>(target.replicas - shortfall, 1);
  }

  /// Whether the replacement has to be healthy, and not only applied. An Ingress or a Service needs
  /// a load balancer address only if the old copy has one. A PodDisruptionBudget's health only
  /// repeats that of its workload.
  [[nodiscard]] bool needs_health() const {
    const std::string& kind = m_inputs.type.kind;
    if (!is_built_in(m_inputs.type.api_version)) {
      return true;
    }
    if (kind == "Ingress" || kind == "Service") {
      return m_old && may_have_address(m_old->work);
    }
    return kind != "PodDisruptionBudget";
  }

  [[nodiscard]] bool is_up_to_date(const BoundWork& copy, const Object& wanted) const {
    const std::string& generation = copy.manifest.annotation(k_template_generation_annotation);
    const std::int64_t current = m_inputs.resource.meta().generation;
    // A Service, a ConfigMap or a Role has no generation, so its content is compared.
    if (current == 0 && !m_only_karmada_interprets) {
      return content_of(copy.manifest) == content_of(wanted);
    }
    return count(copy.manifest) == count(wanted) &&
           (generation.empty() || generation == std::to_string(current));
  }

  /// The manifest that the binding and the overrides call for on the cluster. If only Karmada has
  /// an interpreter for the kind, its replicas are assumed to be in `spec.replicas`.
  [[nodiscard]] Result<Object> wanted_on(const Cluster& cluster,
                                         const TargetCluster& target) const {
    if (!m_only_karmada_interprets) {
      return build_desired_work(m_inputs, cluster).map([](const DesiredWork& desired) {
        return desired.resource;
      });
    }
    Json manifest = m_inputs.resource.json();
    if (kubeio::has(manifest, "spec.replicas") && target.replicas > 0) {
      manifest["spec"]["replicas"] = target.replicas;
    }
    return apply_overrides(manifest, m_inputs.overrides, cluster).map([&](const auto&) {
      return Object(manifest);
    });
  }

  [[nodiscard]] static Verdict awaiting(const std::string& cluster, const std::string& state) {
    return Verdict::stay(Reason::awaiting_replacement,
                         fmt::format("its copy on {} {}", cluster, state));
  }

  /// Whether the Work's "Healthy" dates from before the kind had an InterpretHealth script, and the
  /// script disagrees. Without a script every copy is reported healthy, and that status may remain
  /// for a while after a script is added. So the script is run here on the reported status.
  [[nodiscard]] bool predates_script(const BoundWork& copy) const {
    const auto has_script = [](const Object& holder) {
      return kubeio::contains(kubeio::split(holder.annotation(k_scripts_annotation), ','),
                              scripts::k_interpret_health);
    };
    if (!m_inputs.interpreter.is_healthy || !has_script(m_inputs.binding.object) ||
        has_script(copy.work)) {
      return false;
    }
    Json object = copy.manifest.json();
    object["status"] = at(manifest_status(copy.work), "status");
    object["metadata"]["generation"] = integer_at(object, "status.observedGeneration");
    return !m_inputs.interpreter.is_healthy(Object(std::move(object))).value_or(false);
  }

  [[nodiscard]] Verdict judge_report(const std::string& cluster, const BoundWork& copy) const {
    if (!is_applied(copy.work)) {
      const auto applied = find_condition(copy.work, k_applied_condition);
      return awaiting(cluster, read_work(copy.work).suspended
                                   ? "is not applied: dispatching is suspended"
                                   : "is not applied" + (applied ? ": " + applied->message : ""));
    }
    const Json& report = manifest_status(copy.work);
    const bool is_failed_job =
        m_inputs.type.kind == "Job" &&
        text_at(condition_in(at(report, "status"), "Failed"), "status") == "True";
    if (m_inputs.binding.resource.is(kinds::k_job) && !is_failed_job && !shows_its_pods(copy)) {
      return awaiting(cluster, "does not run the Pods that its current spec calls for");
    }
    const bool is_current = is_status_current(copy.work);
    const bool is_healthy = is_current && text_at(report, "health") == "Healthy" &&
                            shows_its_replicas(copy) && !is_failed_job && !predates_script(copy);
    return is_healthy || (is_current && !needs_health())
               ? Allowed::because("its copy on " + cluster + " is healthy")
               : awaiting(cluster, "is not healthy");
  }

  [[nodiscard]] Required<Verdict> judge_on(const std::string& name, const Move& move) const {
    const auto cluster = watch_cluster(m_view, name);
    const auto copy = bound_work(m_view, m_inputs.binding, name);
    if (const Unknown* unknown = first_unknown(cluster, copy)) {
      return unchecked(*unknown);
    }
    const TargetCluster* target = m_inputs.binding.destination(name);
    if (!is_ready_and_staying(cluster) || target == nullptr) {
      return awaiting(name, "is on a cluster that is not Ready");
    }
    const auto wanted = wanted_on(**cluster, *target);
    if (!wanted) {
      return awaiting(name, "cannot be created: " + wanted.error().cause);
    }
    const std::int64_t needed = replicas_needed(*target, move);
    if (const auto replicas = count(*wanted); replicas && *replicas < needed) {
      return Verdict::stay(
          Reason::too_few_replicas,
          fmt::format("an override holds its copy on {} at {}, and it needs {}", name,
                      kubeio::counted(static_cast<std::size_t>(*replicas), "replica"), needed));
    }
    const bool is_stopped_by_override = is_stopped(*wanted) && !is_stopped(m_inputs.resource);
    const bool was_running = m_old && !is_stopped(m_old->manifest);
    const bool must_run = needed > 0 || m_inputs.binding.replicas == 0;
    if (is_stopped_by_override && was_running && must_run) {
      return Verdict::stay(Reason::too_few_replicas, "an override stops its copy on " + name);
    }
    std::vector<ClusterWork> placed;
    Verdict verdict = m_options.dry_run  ? Allowed::because("its copy would be created")
                      : copy.is_absent() ? awaiting(name, "has no Work yet")
                                         : awaiting(name, "does not have the current spec yet");
    if (copy.is_present() && is_up_to_date(*copy, *wanted)) {
      placed.push_back({name, copy->work});
      verdict = judge_report(name, *copy);
    }
    if (!verdict.allows() || m_only_karmada_interprets || m_options.assumes_health) {
      return verdict;
    }
    // A new copy may have no status yet, so the old copy is also checked for a status that the
    // interpreter cannot read.
    if (m_old) {
      placed.push_back({name, m_old->work});
    }
    const auto is_opaque = has_unknown_health(m_view, m_inputs, placed);
    if (is_opaque.is_unknown()) {
      return unchecked(is_opaque.unknown());
    }
    return *is_opaque
               ? Verdict::stay(
                     Reason::health_unknown,
                     "its kind has no InterpretHealth script, so the health of its copy on " +
                         name + " is unknown")
               : verdict;
  }

  View& m_view;
  const WorkInputs& m_inputs;
  std::optional<BoundWork> m_old;
  const ReplacementOptions& m_options;
  /// musterctl has no interpreter for the kind but Karmada has one, so the health that Karmada
  /// reports can be trusted.
  bool m_only_karmada_interprets;
};

}  // namespace

Required<Verdict> judge_replacement(View& view, const Binding& binding, const std::string& member,
                                    const Move& move, const ReplacementOptions& options) {
  if (move.waives_replacement) {
    return Allowed::because("nothing on the member needs it any more");
  }
  if (move.replacements.empty()) {
    return Verdict::stay(Reason::no_replacement, "no other cluster has taken over");
  }
  Move lasting = move;
  std::erase_if(lasting.replacements,
                [&](const std::string& name) { return kubeio::contains(options.drained, name); });
  if (lasting.replacements.empty() ||
      (lasting.replacements != move.replacements && !move.needs_only_one)) {
    return Verdict::stay(Reason::no_replacement, "its replacement is being drained too");
  }
  const TemplateRef& ref = binding.resource;
  const auto old = bound_work(view, binding, member);
  const auto resource = template_of(view, binding);
  const auto overrides = read_overrides(view, ref.ns);
  const auto found = interpreter_for(view, binding);
  const bool is_unsupported = found.is_unknown() && found.unknown().error.reason == k_unsupported;
  const auto interpreter = is_unsupported ? Interpreter() : found;
  if (const Unknown* unknown = first_unknown(old, resource, overrides, interpreter)) {
    return unchecked(*unknown);
  }
  if (resource.is_absent()) {
    return Verdict::stay(Reason::awaiting_replacement, "its template cannot be found");
  }
  const auto type = view.type_of(k_control_plane, resource->text("apiVersion"), ref.kind);
  if (!type.is_present()) {
    return Verdict::stay(Reason::unchecked, "the control plane does not serve its kind");
  }
  const WorkInputs inputs{binding, *type, *resource, *interpreter, *overrides};
  return Replacements(view, inputs, old, options, is_unsupported).judge(lasting);
}

Required<bool> also_runs_on(View& view, const Binding& binding, const std::string& member,
                            const std::string& cluster) {
  const auto other = watch_cluster(view, cluster);
  const auto old = bound_work(view, binding, member);
  const auto copy = bound_work(view, binding, cluster);
  const auto found = interpreter_for(view, binding.resource.api_version, binding.resource.kind);
  const auto interpreter = found.has_failed() ? Interpreter() : found;
  if (const Unknown* unknown = first_unknown(other, interpreter, old, copy)) {
    return *unknown;
  }
  if (!is_ready_and_staying(other) || copy.is_absent() || !is_applied(copy->work) ||
      binding.destination(cluster) == nullptr) {
    return false;
  }
  const auto runs = [&](const Object& manifest) {
    return replicas_in(*interpreter, binding, manifest) != 0 && !is_stopped(manifest);
  };
  return runs(copy->manifest) || (old.is_present() && !runs(old->manifest));
}

}  // namespace core::removal
