#include "core/operations/attach/register.hpp"

#include "commands/util/agent_options.hpp"
#include "commands/util/attach_options.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/encoding.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"
#include "kubeio/os/files.hpp"

namespace commands {
namespace {

using Type = Flag::Type;
using namespace std::chrono_literals;

constexpr const char* k_hash_flag = "discovery-token-ca-cert-hash";
constexpr const char* k_skip_flag = "discovery-token-unsafe-skip-ca-verification";
constexpr const char* k_token_variable = "MUSTERCTL_BOOTSTRAP_TOKEN";

Hint whole_command_hint() {
  return "the control plane prints the whole command: " +
         core::hints::musterctl({"token", "create", "--print-register-command"});
}

/// Reads the bootstrap token. `--token` and `--token-file` take precedence over the environment.
Result<std::string> read_token_text(const Context& context) {
  const auto& file = context.args.text("token-file");
  if (const auto& given = context.args.text("token"); !given.empty()) {
    return file.empty() ? Result<std::string>(given)
                        : fail_usage("--token and --token-file are both given", "leave out one");
  }
  if (file.empty()) {
    return std::string(kubeio::trim(kubeio::variable(context.environment, k_token_variable)));
  }
  if (kubeio::parse_bootstrap_token(file)) {
    return fail_usage("--token-file takes a file's path, and was given a token", "use --token");
  }
  auto bytes = kubeio::read_file(file == "-" ? "/dev/stdin" : file);
  if (!bytes) {
    return bytes;
  }
  std::string text(kubeio::trim(kubeio::decode_text(std::move(*bytes)).utf8));
  if (const auto token = kubeio::parse_bootstrap_token(text); !token) {
    return fail({.kind = ErrorKind::usage,
                 .object = file,
                 .cause = token.error().cause,
                 .next = "put only the token in the file, as `token create` prints it"});
  }
  return text;
}

Result<core::BootstrapDiscovery> read_bootstrap_discovery(const Context& context) {
  const Arguments& args = context.args;
  const auto& api_endpoint = args.positional.front();
  // A token given as the address would be sent to DNS and printed in errors.
  if (kubeio::parse_bootstrap_token(api_endpoint)) {
    return fail_usage("a token stands where the control plane's address is expected",
                      whole_command_hint());
  }
  core::BootstrapDiscovery bootstrap_discovery{
      api_endpoint.find("://") == std::string::npos ? "https://" + api_endpoint : api_endpoint};
  if (const auto valid =
          kubeio::check_server_url("the control plane's address", bootstrap_discovery.server);
      !valid) {
    return fail_usage(valid.error().cause, whole_command_hint());
  }
  if (!bootstrap_discovery.server.starts_with("https://")) {
    return fail_usage("the control plane's address must be HOST:PORT or an https URL",
                      whole_command_hint());
  }
  const auto text = read_token_text(context);
  if (!text) {
    return fail(text.error());
  }
  if (text->empty()) {
    return fail_usage(std::string("--token is required, unless --token-file or ") +
                          k_token_variable + " gives it",
                      whole_command_hint());
  }
  const auto token = kubeio::parse_bootstrap_token(*text);
  if (!token) {
    return fail_usage(token.error().cause, whole_command_hint());
  }
  bootstrap_discovery.token = *token;
  for (const auto& hash : args.list(k_hash_flag)) {
    const auto pin = kubeio::parse_ca_hash(hash);
    if (!pin) {
      return fail_usage(pin.error().cause, whole_command_hint());
    }
    bootstrap_discovery.pins.push_back(*pin);
  }
  if (bootstrap_discovery.pins.empty() && !args.flag(k_skip_flag)) {
    return fail_usage(
        std::string("--") + k_hash_flag + " is required, unless --" + k_skip_flag + " is given",
        whole_command_hint());
  }
  return bootstrap_discovery;
}

Result<core::RegisterRequest> read_registration(const Context& context) {
  const Arguments& args = context.args;
  const auto bootstrap_discovery = read_bootstrap_discovery(context);
  const auto wait = read_attach_wait(args);
  core::RegisterRequest request;
  request.cluster_options =
      read_register_options(args, args.text("cluster-name"), core::SyncMode::pull);
  if (const auto valid = all_ok(bootstrap_discovery, wait, read_agent_flags(args, request));
      !valid) {
    return fail(valid.error());
  }
  const bool waits = args.duration("wait") > 0s;
  if (waits && request.agent.replicas < 1) {
    return fail_usage("--karmada-agent-replicas must be at least 1 for the member to become Ready",
                      "to deploy a stopped agent, add --wait=0");
  }
  if (args.duration("discovery-timeout") <= 0s) {
    return fail_usage("--discovery-timeout must be positive");
  }
  request.changes.starts_stopped_agent = waits || !args.given("karmada-agent-image");
  request.bootstrap_discovery = *bootstrap_discovery;
  request.discovery_timeout = args.duration("discovery-timeout");
  request.wait = *wait;
  return request;
}

Result<Report> run_register(Context& context) {
  const Arguments& args = context.args;
  auto registration = read_registration(context);
  if (!registration) {
    return fail(registration.error());
  }
  const auto& name = args.text("cluster-name");
  const auto member = load_context(context, name, "kubeconfig", "context");
  if (!member) {
    return fail(member.error());
  }
  core::ClusterRegisterOptions& cluster_options = registration->cluster_options;
  cluster_options.name = name.empty() ? member->cluster_name : name;
  cluster_options.member = {cluster_options.name};
  set_member_for_hints(context, cluster_options.name, *member);
  cluster_options.api_endpoint =
      registration->changes.api_endpoint.value_or(member->connection.server);
  if (auto errors = core::validate(cluster_options); !errors.empty()) {
    if (name.empty() && core::validate_fields(cluster_options).front().field == "name") {
      errors.front().next =
          "the name comes from the kubeconfig; choose another with --cluster-name";
    }
    return Report{.outcome = {.errors = std::move(errors)}};
  }
  auto job = core::register_job(*registration, context.loop.now());
  if (!job) {
    return fail(job.error());
  }
  context.driver().connect(cluster_options.member, member->connection);
  Report report = attach(context, std::move(*job), cluster_options);
  if (!report.lines.empty()) {  // Scripts written for karmadactl look for these lines.
    report.lines.insert(
        report.lines.begin(),
        {"[preflight] All pre-flight checks were passed",
         "[karmada-agent-start] Deployed " + registration->agent.ns + "/" + core::k_agent_name,
         ""});
  }
  if (args.flag("dry-run") && report.outcome.errors.empty()) {
    context.console.say(
        "A dry run requests no certificate, so it cannot read the control plane. It assumes that "
        "the cluster name is free and that none of the member's objects exist there yet.");
  }
  return report;
}

}  // namespace

Command register_command() {
  return {
      .name = "register",
      .arguments = "HOST:PORT",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Attach a cluster in pull mode",
      .description =
          "Deploys an agent on the member. The agent then connects to the control plane at "
          "HOST:PORT. For this command, --kubeconfig is the member's kubeconfig; the control plane "
          "needs only a bootstrap token.\n\n"
          "The control plane is trusted only if its cluster-info is signed with the token, and its "
          "CA matches --discovery-token-ca-cert-hash. Exit code 0 means that the member is "
          "Ready.\n\n"
          "Running the command again is safe, and finishes an interrupted run. If the agent is "
          "already deployed, only the settings whose flags you pass are changed.",
      .examples =
          {{"On the control plane, get the command", "token create --print-register-command"},
           {"Run it against the member",
            "register karmada.example:5443 --token TOKEN --discovery-token-ca-cert-hash sha256:HEX "
            "--kubeconfig edge-2.yaml --cluster-name edge-2"}},
      .flags = attach_flags(
          with_agent_flags(
              {{.name = "context",
                .help = "The member's context in its kubeconfig (default: the current one)",
                .value_name = "NAME",
                .complete = contexts_of("kubeconfig")},
               {.name = "token",
                .help = std::string("A bootstrap token of the control plane (default: $") +
                        k_token_variable + ")",
                .value_name = "ID.SECRET"},
               {.name = "token-file",
                .help =
                    "Read the token from a file, or with - from stdin, so that process lists do "
                    "not show it",
                .value_name = "FILE"},
               {.name = k_hash_flag,
                .type = Type::list,
                .help = "The hash of the control plane's CA",
                .value_name = "sha256:HEX"},
               bool_flag(k_skip_flag,
                         "Do not verify the CA's hash, and trust any server that knows the token"),
               {.name = "discovery-timeout",
                .type = Type::duration,
                .default_value = "5m",
                .help = "How long to wait for each certificate"},
               {.name = "cluster-name",
                .help = "The member's name (default: the context's cluster name)",
                .value_name = "NAME"},
               cluster_api_endpoint_flag()}),
          "5m"),
      .run = run_register};
}

}  // namespace commands
