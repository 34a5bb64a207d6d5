#include "core/operations/doctor/doctor.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/doctor_metrics.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using Type = Flag::Type;
using core::Finding;
using core::Findings;
using core::Severity;

constexpr std::ptrdiff_t k_max_findings_per_check = 10;

Result<> check_doctor_flags(const Arguments& args) {
  const bool has_file = !args.text("cluster-kubeconfig").empty();
  if (args.flag("dry-run") && !args.flag("fix")) {
    return fail_usage("--dry-run needs --fix", "leave it out: without --fix, doctor only reads");
  }
  if (args.flag("fix") && args.text("output") == "prometheus") {
    return fail_usage("--fix cannot be used with -o prometheus", "use -o json to see the fixes");
  }
  if (!args.text("cluster-context").empty() && !has_file) {
    return fail_usage("--cluster-context needs --cluster-kubeconfig");
  }
  if (has_file && args.flag("control-plane-only")) {
    return fail_usage("--cluster-kubeconfig cannot be used with --control-plane-only");
  }
  for (const std::string flag : {"stuck-after", "member-timeout", "timeout"}) {
    if (args.duration(flag) <= kubeio::Duration::zero() ||
        args.duration(flag) > std::chrono::hours(24)) {
      return fail_usage(fmt::format("--{} must be positive, and at most 24h", flag));
    }
  }
  return args.positional.empty() ? Result<>() : check_cluster_name(args.positional[0]);
}

/// Loads the member's context from `--cluster-kubeconfig`, if that is given. The context is
/// `--cluster-context`, or else the context with the member's name, or else the current context.
Result<std::optional<kubeio::KubeContext>> load_member_context(const Context& context,
                                                               const std::string& name) {
  if (context.args.text("cluster-kubeconfig").empty()) {
    return std::nullopt;
  }
  const auto member = context.args.given("cluster-context") ? load_member(context, name)
                                                            : load_member_by_name(context, name);
  return member.map([](const kubeio::KubeContext& loaded) { return std::optional(loaded); });
}

kubeio::Json findings_json(const Findings& findings, const kubeio::HintPrinter& hints) {
  kubeio::Json list = kubeio::Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"id", finding.check.id},
                    {"severity", core::severity_name(finding.check.severity)},
                    {"cluster", finding.cluster},
                    {"object", finding.object},
                    {"evidence", finding.evidence},
                    {"mend", hints.text(finding.remedy)},
                    {"fixable", finding.fix.has_value()}});
  }
  return list;
}

/// Lists the findings of each check under one heading. If consecutive findings have the same
/// remedy, it is printed once.
void add_findings(const Findings& findings, const kubeio::HintPrinter& hints,
                  std::vector<std::string>& lines) {
  for (auto first = findings.begin(); first != findings.end();) {
    const core::Check& check = first->check;
    const auto end = std::find_if(first, findings.end(), [&](const Finding& other) {
      return other.check.severity != check.severity || std::string_view(other.check.id) != check.id;
    });
    const auto shown = first + std::min(end - first, k_max_findings_per_check);
    lines.push_back(fmt::format("{}: {}", core::severity_name(check.severity), check.id));
    for (auto one = first; one != shown; ++one) {
      lines.push_back(
          printable_line(fmt::format("  {}: {}: {}", one->cluster, one->object, one->evidence)));
      if (one + 1 == shown || (one + 1)->remedy != one->remedy) {
        lines.push_back(printable_line("    mend: " + hints.text(one->remedy)));
      }
    }
    if (shown != end) {
      lines.push_back(fmt::format("  and {} more, which -o json lists", end - shown));
    }
    lines.emplace_back();
    first = end;
  }
}

std::string summary_line(const core::Diagnosis& diagnosis) {
  const Findings& findings = diagnosis.findings;
  const auto count = [&](Severity severity) {
    return static_cast<std::size_t>(
        std::count_if(findings.begin(), findings.end(),
                      [&](const Finding& one) { return one.check.severity == severity; }));
  };
  const auto fixable = std::count_if(findings.begin(), findings.end(),
                                     [](const Finding& one) { return one.fix.has_value(); });
  const std::size_t critical = count(Severity::critical);
  const std::size_t warnings = count(Severity::warning);
  return fmt::format(
      "{} in {}, {} and {}{}",
      critical + warnings == 0
          ? "no trouble found"
          : fmt::format("{} critical and {}", critical, kubeio::counted(warnings, "warning")),
      kubeio::counted(diagnosis.clusters, "cluster"),
      kubeio::counted(diagnosis.bindings, "binding"), kubeio::counted(diagnosis.works, "Work"),
      fixable > 0 ? fmt::format("; --fix can repair {}", fixable) : "");
}

/// Applies the fixes and runs the checks again. Replaces `diagnosis` with the new result, and
/// returns the findings that were fixed.
Findings apply_fixes(core::Doctor& doctor, core::Diagnosis& diagnosis, bool dry_run,
                     core::Outcome& outcome) {
  outcome = doctor.apply_fixes(diagnosis.findings);
  if (dry_run || outcome.steps.empty() || is_interrupted(outcome)) {
    return {};
  }
  auto after = doctor.diagnose();
  if (!after) {
    outcome.errors.push_back(after.error());
    return {};
  }
  std::unordered_set<std::string> left;
  for (const Finding& finding : after->findings) {
    left.insert(finding.key());
  }
  Findings fixed = std::exchange(diagnosis, std::move(*after)).findings;
  std::erase_if(fixed, [&](const Finding& one) { return !one.fix || left.contains(one.key()); });
  return fixed;
}

bool has_problem(const Findings& findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& one) { return one.is_problem(); });
}

Result<Report> run_doctor(Context& context) {
  const Arguments& args = context.args;
  const std::string name = args.positional.empty() ? "" : args.positional[0];
  const auto given =
      check_doctor_flags(args).and_then([&] { return load_member_context(context, name); });
  const auto control_plane = given ? load_control_plane(context) : fail(given.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  const std::optional<kubeio::KubeContext>& member = *given;
  const core::DoctorOptions options{
      .name = name,
      .control_plane = control_plane->connection,
      .member = member ? std::optional(member->connection) : std::nullopt,
      .inspects_members = !args.flag("control-plane-only"),
      .stuck_after = args.duration("stuck-after"),
      .member_timeout = args.duration("member-timeout"),
      .control_plane_timeout = args.duration("timeout")};
  core::Doctor doctor(context.loop, context.driver(), context.connect, context.console.progress(),
                      options);
  auto diagnosis = doctor.diagnose();
  if (args.text("output") == "prometheus") {
    context.console.print(doctor_metrics(diagnosis, context.loop.now()));
    return diagnosis.map([](const core::Diagnosis& found) {
      return Report{.found_trouble = has_problem(found.findings)};
    });
  }
  if (!diagnosis) {
    return fail(diagnosis.error());
  }
  // The user's kubeconfig may have turned out to belong to another cluster. Suggested commands may
  // use it only for the member that it really reaches.
  context.console.hints().set_kubeconfig(name, {});
  if (member) {
    set_member_for_hints(context, diagnosis->given_member, *member);
  }
  Report report;
  const Findings fixed = args.flag("fix")
                             ? apply_fixes(doctor, *diagnosis, args.flag("dry-run"), report.outcome)
                             : Findings();
  for (const Finding& one : fixed) {
    report.lines.push_back(
        printable_line(fmt::format("fixed: {}: {}: {}", one.check.id, one.cluster, one.object)));
  }
  const Findings& findings = diagnosis->findings;
  add_findings(findings, context.console.hints(), report.lines);
  report.lines.push_back(summary_line(*diagnosis));
  report.found_trouble = has_problem(findings);
  report.fields =
      kubeio::Object(kubeio::Json{{"findings", findings_json(findings, context.console.hints())},
                                  {"fixed", findings_json(fixed, context.console.hints())},
                                  {"checked",
                                   {{"clusters", diagnosis->clusters},
                                    {"bindings", diagnosis->bindings},
                                    {"works", diagnosis->works}}}});
  return report;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .arguments = "[NAME]",
      .max_arguments = 1,
      .summary = "Check the control plane and the members for problems",
      .description =
          "Reads the control plane and the members, and reports current and imminent problems. "
          "Each finding has an ID, a severity, the evidence, and a command that fixes it. Anything "
          "that cannot be read is reported as a warning. The exit code is 5 if any finding is a "
          "warning or worse.\n\n"
          "A push member is reached with the credentials that the control plane stores. So is a "
          "pull member's agent, if that works, but the rest of a pull member needs "
          "--cluster-kubeconfig. Nothing is changed without --fix.",
      .examples = {{"Check the fleet", "doctor"},
                   {"Check a pull member, on the control plane and on the member itself",
                    "doctor edge-1 --cluster-kubeconfig edge-1.yaml"},
                   {"Write the findings as Prometheus metrics", "doctor -o prometheus"},
                   {"See what --fix would change", "doctor --fix --dry-run"}},
      .flags = {karmada_context_flag(),
                cluster_kubeconfig_flag("A member's kubeconfig, to check that member directly"),
                cluster_context_flag("the context named NAME, or else the current context"),
                bool_flag("fix", "Apply the fixes that delete no workload"),
                dry_run_flag(),
                bool_flag("control-plane-only", "Do not connect to any member"),
                {"stuck-after", Type::duration, "30s",
                 "How long a deletion may take before it is reported as stuck"},
                {"member-timeout", Type::duration, "5s",
                 "How long to wait for a member that does not respond"},
                {"timeout", Type::duration, "2m", "How long reading the control plane may take"},
                {.name = "output",
                 .default_value = "text",
                 .help = "The output format",
                 .shorthand = 'o',
                 .choices = {"text", "json", "prometheus"}}},
      .complete = member_names(),
      .run = run_doctor};
}

}  // namespace commands
