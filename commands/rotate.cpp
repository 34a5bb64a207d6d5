#include <algorithm>

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/member_contexts.hpp"
#include "commands/util/member_reports.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "commands/util/rotate_members.hpp"
#include "core/operations/rotate/connection.hpp"
#include "kubeio/meta/validation.hpp"
#include "kubeio/os/files.hpp"

namespace commands {
namespace {

Result<> read_new_connection_settings(const Arguments& args, core::RotationRequest& request) {
  Result<> checked;
  if (args.given("cluster-api-endpoint")) {
    request.api_endpoint = args.text("cluster-api-endpoint");
    checked = kubeio::check_server_url("--cluster-api-endpoint", request.api_endpoint);
  }
  if (args.given("cluster-proxy-url")) {
    request.proxy_url = args.text("cluster-proxy-url");
    if (checked && !request.proxy_url->empty()) {
      checked = kubeio::check_proxy_url("--cluster-proxy-url", *request.proxy_url);
    }
  }
  const std::string& file = args.text("cluster-ca-file");
  if (!checked || file.empty()) {
    return checked;
  }
  return kubeio::read_file(file).and_then([&](const std::string& text) -> Result<> {
    request.ca = core::merge_bundles("", text);  // Leaves out any private key in the file.
    if (request.ca.empty()) {
      return fail_usage(file + " holds no certificate",
                        "give --cluster-ca-file the member's CA certificate, as PEM");
    }
    return {};
  });
}

/// Parses a duration that may start with a number of days: `30d`, `1d12h` or `720h`.
Result<kubeio::Duration> parse_expiry_period(const std::string& text) {
  constexpr kubeio::Duration k_longest = std::chrono::years(100);
  const std::size_t unit = text.find_first_not_of("0123456789.");
  const bool has_days = unit != std::string::npos && text[unit] == 'd';
  const std::string rest = has_days ? text.substr(unit + 1) : text;
  const auto days_as_hours = kubeio::parse_duration(has_days ? text.substr(0, unit) + "h" : "0");
  const auto remainder = kubeio::parse_duration(has_days && rest.empty() ? "0" : rest);
  if (!days_as_hours || !remainder || rest.find_first_of("+-") != std::string::npos ||
      *days_as_hours > (k_longest - *remainder) / 24) {
    return fail_usage(fmt::format(R"(--expiring takes a period such as 30d or 12h, of at most )"
                                  R"(100 years, and not "{}")",
                                  text));
  }
  return *days_as_hours * 24 + *remainder;
}

Result<> check_rotation_selection(const Arguments& args) {
  const bool takes_all = args.positional.empty() && !args.given("selector");
  if (takes_all && !args.given("expiring")) {
    return fail_usage("rotate needs NAME..., -l SELECTOR or --expiring PERIOD");
  }
  for (const char* flag : {"cluster-api-endpoint", "cluster-ca-file", "cluster-proxy-url"}) {
    if (args.given(flag) && (!has_one_distinct_name(args) || args.given("expiring"))) {
      return fail_usage(fmt::format("--{} can only go with one name, and without --expiring", flag),
                        "rotate that member on its own");
    }
  }
  return all_ok(takes_all ? Result<>() : check_member_selection(args, "rotate"),
                check_cluster_context_use(args));
}

/// Reads the options that apply to every member.
Result<core::RotationRequest> read_rotation(Context& context) {
  const Arguments& args = context.args;
  core::RotationRequest request{
      .revokes_shared = args.flag("revoke-shared"),
      .is_one_of_several = !has_one_distinct_name(args),
      .wait = args.flag("dry-run") ? kubeio::Duration::zero() : args.duration("wait"),
      .dry_run = args.flag("dry-run")};
  if (args.duration("wait") < kubeio::Duration::zero()) {
    return fail_usage("--wait must not be negative", "use --wait=0 to skip the wait");
  }
  const auto lifetime = read_cert_expiration(args);
  if (lifetime && args.given("cert-expiration-seconds")) {
    request.certificate_life = *lifetime;
  }
  return all_ok(lifetime, check_rotation_selection(args), read_parallel(args))
      .and_then([&] { return read_new_connection_settings(args, request); })
      .and_then([&] { return connect_control_plane(context); })
      .map([&](const kubeio::KubeContext& control_plane) {
        request.control_plane = control_plane.connection;
        return request;
      });
}

Result<std::set<std::string>> members_to_rotate(Context& context) {
  return !context.args.positional.empty() || context.args.given("selector")
             ? selected_members(context)
             : members_with_labels(context, "");
}

Result<MemberContexts> load_rotation_contexts(const Context& context,
                                              const std::set<std::string>& names) {
  const Arguments& args = context.args;
  if (!has_one_distinct_name(args)) {
    return load_member_contexts(context, names);
  }
  if (!args.given("cluster-kubeconfig") && !args.given("cluster-context")) {
    return MemberContexts();
  }
  return load_member(context, *names.begin()).map([&](const kubeio::KubeContext& member) {
    return MemberContexts{{*names.begin(), member}};
  });
}

Result<Report> run_rotate(Context& context) {
  const Arguments& args = context.args;
  const bool takes_due = args.given("expiring");
  const auto period = parse_expiry_period(takes_due ? args.text("expiring") : "0");
  const auto options = period ? read_rotation(context) : fail(period.error());
  const auto names = options ? members_to_rotate(context) : fail(options.error());
  const auto contexts = names ? load_rotation_contexts(context, *names) : fail(names.error());
  if (!contexts) {
    return fail(contexts.error());
  }
  const auto members = rotate_members(
      context.driver(), {*options, *names, *contexts,
                         takes_due ? std::optional(*period) : std::nullopt, *read_parallel(args)});
  if (names_one_member(args) && !takes_due) {
    return members.front().report;
  }
  Report report = combine_member_reports(members);
  const auto is_skipped = [](const MemberReport& one) { return one.success == "skipped"; };
  if (report.outcome.errors.empty() && std::all_of(members.begin(), members.end(), is_skipped)) {
    report.lines.push_back("no credential expires within " + args.text("expiring"));
  }
  return report;
}

}  // namespace

Command rotate_command() {
  return {
      .name = "rotate",
      .arguments = "[NAME...]",
      .max_arguments = k_any_number,
      .summary = "Renew members' credentials in place",
      .description =
          "For a push member, renews the access token, the impersonator token and the CA, and "
          "updates the address if it has changed. For a pull member, renews both tokens, gives the "
          "agent a new certificate and restarts the agent.\n\n"
          "The new credentials are tested and stored before the old ones are revoked, and no "
          "workload is touched. The command is safe to interrupt at any point, and running it "
          "again finishes the rotation. If the stored credentials no longer work, pass "
          "--cluster-kubeconfig. With several members, each one's context in that file is found by "
          "the member's name.\n\n"
          "With --expiring, only the members that have a token, a certificate or a CA that expires "
          "within the period are rotated, and those whose last rotation was interrupted. Without "
          "names or -l, every member is considered. A member whose expiries cannot be read is an "
          "error.",
      .examples = {{"Renew credentials that still work", "rotate edge-1"},
                   {"Every member that has a label", "rotate -l tier=edge"},
                   {"Whatever expires within 30 days", "rotate --expiring 30d"},
                   {"After the member's CA or signing key was replaced",
                    "rotate edge-1 --cluster-kubeconfig edge-1.yaml"},
                   {"The member has a new address",
                    "rotate edge-1 --cluster-api-endpoint https://edge-1.example:6443"}},
      .flags =
          {selector_flag("Rotate"),
           {.name = "expiring",
            .help = "Rotate only the members with a credential that expires within this period",
            .value_name = "PERIOD",
            .complete = one_of({"7d", "30d", "90d"})},
           parallel_flag(),
           karmada_context_flag(),
           cluster_kubeconfig_flag("The member's kubeconfig (default: use the stored credentials)"),
           cluster_context_flag(),
           {.name = "cluster-api-endpoint",
            .help = "A push member's new API server address, as the control plane reaches it",
            .value_name = "URL"},
           cluster_ca_file_flag(),
           {.name = "cluster-proxy-url",
            .help =
                "The new proxy through which the control plane reaches the member; empty for none",
            .value_name = "URL"},
           bool_flag("revoke-shared",
                     "Also revoke the old tokens of ServiceAccounts that others use or created"),
           cert_expiration_flag("The lifetime of the agent's new certificate, in seconds"),
           wait_flag("2m",
                     "How long to wait for the new credentials to be in use; 0 does not wait"),
           dry_run_flag()},
      .complete = member_names(),
      .run = run_rotate};
}

}  // namespace commands
