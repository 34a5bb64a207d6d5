#include "commands/util/promote_report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "core/operations/promote/promote.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace commands {
namespace {

using core::PromotedObject;

const char* promotion_result_name(const PromotedObject& object) {
  if (object.was_managed) {
    return "managed";
  }
  if (object.is_taken_over) {
    return "promoted";
  }
  return object.is_propagated() ? "pending" : "unclaimed";
}

kubeio::StringMap promotion_entry(const kubeio::ObjectRef& ref, const char* result,
                                  const std::string& policy, const std::string& reason) {
  return {{"apiVersion", ref.type.api_version},
          {"kind", ref.type.kind},
          {"namespace", ref.ns},
          {"name", ref.name},
          {"result", result},
          {"policy", policy},
          {"reason", reason}};
}

/// karmadactl names a namespace for a cluster-scoped template too, and no kind. A selection needs
/// the kinds, because its objects often share a name.
std::string promotion_write_line(const kubeio::Write& write, const core::PromoteRequest& request) {
  const kubeio::ObjectRef& ref = write.ref;
  const char* verb = write.verb == kubeio::Verb::create ? "created" : "updated";
  if (ref.type == core::kinds::k_cluster_policy) {
    return fmt::format("{} {} is {} successfully", ref.type.kind, ref.name, verb);
  }
  std::string what = ref.type.kind;
  if (ref.type != core::kinds::k_policy) {
    what = request.is_by_name() ? "ResourceTemplate" : "ResourceTemplate " + what;
  }
  return fmt::format("{} ({}/{}) is {} successfully", what, request.ns, ref.name, verb);
}

std::string promotion_result_line(const PromotedObject& object) {
  const kubeio::ResourceType& type = object.type;
  return fmt::format(
      "{} \"{}{}, Resource={}\"({}{}) {}",
      object.role == PromotedObject::Role::dependency ? "Dependency resource" : "Resource",
      type.group().empty() ? "/" : "", type.api_version, type.plural,
      type.namespaced ? object.live.ns() + "/" : "", object.live.name(),
      object.was_managed ? "is already managed by Karmada" : "is promoted successfully");
}

std::string routine_skips_line(const core::Promotion& promotion) {
  const auto count = std::count_if(promotion.skipped.begin(), promotion.skipped.end(),
                                   [](const auto& skipped) { return skipped.is_routine; });
  return count == 0 ? ""
                    : "left out " + kubeio::counted(static_cast<std::size_t>(count), "object") +
                          " that controllers or the cluster made";
}

std::vector<core::Note> skip_notes(const core::Promotion& promotion, core::Note::Kind kind) {
  std::vector<core::Note> notes;
  for (const core::SkippedObject& skipped : promotion.skipped) {
    if (!skipped.is_routine) {
      notes.push_back({kind, promotion.member.cluster, describe(skipped.ref),
                       "it is not promoted: " + skipped.reason});
    }
  }
  return notes;
}

}  // namespace

void describe_promotion(const core::PromoteRequest& request, const core::Promotion& promotion,
                        Report& report) {
  for (const core::Step& step : report.outcome.steps) {
    if (!request.dry_run) {
      report.lines.push_back(promotion_write_line(step.write, request));
    }
  }
  const bool has_succeeded = report.outcome.errors.empty() && !request.dry_run;
  auto objects = kubeio::Json::array();
  for (const PromotedObject& object : promotion.objects) {
    const auto& policy = object.policy;
    objects.push_back(
        promotion_entry(object.ref(), promotion_result_name(object),
                        policy ? describe(policy->ref(core::policy_type(*policy))) : "", ""));
    const bool is_unasked =
        object.was_managed && object.role == PromotedObject::Role::enclosing_namespace;
    if ((has_succeeded || object.is_taken_over) && !is_unasked) {
      report.lines.push_back(promotion_result_line(object));
    }
  }
  for (const core::SkippedObject& skipped : promotion.skipped) {
    objects.push_back(promotion_entry(skipped.ref, "skipped", "", skipped.reason));
  }
  for (core::Note& note : skip_notes(promotion, core::Note::Kind::kept)) {
    report.outcome.notes.push_back(std::move(note));
  }
  if (std::string line = routine_skips_line(promotion); !line.empty()) {
    report.lines.push_back(line + "; -o json lists them");
  }
  report.fields = kubeio::Object(kubeio::Json{{"cluster", request.cluster}, {"objects", objects}});
}

void print_promotion(Context& context, const core::Promotion& promotion) {
  const std::string& member = promotion.member.cluster;
  auto warnings = skip_notes(promotion, core::Note::Kind::warning);
  for (const PromotedObject& object : promotion.objects) {
    if (!object.is_printed(member)) {
      warnings.push_back({.cluster = member,
                          .object = describe(object.ref()),
                          .reason = "it is not printed, since Karmada manages it already"});
    } else if (object.type == core::kinds::k_secret) {
      warnings.push_back({.cluster = member,
                          .object = describe(object.ref()),
                          .reason = "the output has its values; seal it before you commit it"});
    }
  }
  for (const core::Note& warning : warnings) {
    context.console.progress().noted(member, warning);
  }
  if (const std::string line = routine_skips_line(promotion); !line.empty()) {
    context.console.say(line);
  }
  std::vector<std::string> documents;
  for (const kubeio::Json& manifest : core::promotion_manifests(promotion)) {
    documents.push_back(kubeio::to_yaml(manifest));
  }
  context.console.print(kubeio::join(documents, "---\n"));
}

}  // namespace commands
