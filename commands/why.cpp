#include <fmt/core.h>

#include "commands/printers/why_printer.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

Result<core::WhyRequest> read_explain_request(const Arguments& args) {
  const auto& words = args.positional;
  const std::string text = words.size() == 2 ? words[0] + "/" + words[1] : words[0];
  const auto slash = text.find('/');
  const std::string name = slash == std::string::npos ? "" : text.substr(slash + 1);
  if (slash == 0 || name.empty() || name == "." || name == ".." ||
      name.find_first_of("/%") != std::string::npos) {
    return fail_usage(fmt::format("\"{}\" is not KIND/NAME", text),
                      "write it as deployment/web, and give the namespace with -n");
  }
  const kubeio::Duration timeout = args.duration("graceful-eviction-timeout");
  if (timeout <= kubeio::Duration::zero() || timeout > std::chrono::years(1)) {
    return fail_usage("--graceful-eviction-timeout must be positive, and at most a year");
  }
  const core::WhyRequest request{text.substr(0, slash), args.text("namespace"), name, timeout};
  return request.ns.empty()
             ? request
             : kubeio::check_dns_label("the namespace", request.ns).map([&] { return request; });
}

Result<Report> run_why(Context& context) {
  auto request = read_explain_request(context.args);
  const auto control_plane = request ? connect_control_plane(context) : fail(request.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  if (request->ns.empty()) {
    request->ns = control_plane->ns;
  }
  std::optional<core::Explanation> explanation;
  Report report{
      .outcome = context.driver().run(core::Job{
          "why",
          {{.title = "Tracing " + request->kind + "/" + request->name,
            .reconcile =
                [&](core::View& view) { return core::explain_object(view, *request, explanation); },
            .limit = std::chrono::minutes(1),
            .timeout_kind = ErrorKind::failed}}})};
  if (explanation && report.outcome.errors.empty()) {
    report.outcome.errors = explanation->gaps;
    report.lines = explanation_lines(*explanation);
    report.fields = explanation_fields(*explanation);
  }
  return report;
}

}  // namespace

Command why_command() {
  return {
      .name = "why",
      .arguments = "KIND/NAME",
      .min_arguments = 1,
      .max_arguments = 2,
      .summary = "Show why an object is where it is, or why it was removed",
      .description =
          "Shows the propagation of one resource template as a tree: the policy that claimed it "
          "and why, each cluster with the scheduler's filter result, and the replicas, overrides, "
          "Works and health. The tree also has any eviction with its deadline, and the Events that "
          "explain moves and deletions. The command writes nothing.",
      .examples = {{"Explain a Deployment", "why deployment/web -n shop"},
                   {"Explain a custom resource", "why widgets.example.com/blue -n shop"}},
      .flags = {karmada_context_flag(),
                {.name = "namespace",
                 .help = "The object's namespace (default: the context's)",
                 .value_name = "NAME",
                 .shorthand = 'n',
                 .complete = control_plane_namespaces},
                {"graceful-eviction-timeout", Flag::Type::duration, "10m",
                 "The value of this flag on your controller-manager, used to show an eviction's "
                 "deadline"}},
      .complete = kinds_and_objects,
      .run = run_why};
}

}  // namespace commands
