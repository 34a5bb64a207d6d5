#include "commands/util/join_targets.hpp"

#include <map>

#include <fmt/core.h>

#include "commands/util/attach_options.hpp"
#include "commands/util/fleet_file.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/loader.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/pki/pki.hpp"

namespace commands {
namespace {

Result<> read_labels(const Arguments& args, core::Enrolment& enrolment) {
  for (const auto& label : args.list("label")) {
    const auto sign = label.find('=');
    if (sign == std::string::npos) {
      return fail(
          {.kind = ErrorKind::usage, .cause = "--label \"" + label + "\" is not KEY=VALUE"});
    }
    enrolment.labels[label.substr(0, sign)] = label.substr(sign + 1);
  }
  return {};
}

/// Sets how the control plane connects to the member. It uses the server, proxy and TLS settings of
/// `ours`, the connection from the member's kubeconfig, unless a flag or `endpoint` overrides them.
Result<> read_route(const Arguments& args, const std::string& endpoint,
                    const kubeio::Connection& ours, core::Enrolment& enrolment) {
  const auto& ca_file = args.text("cluster-ca-file");
  enrolment.endpoint = endpoint.empty() ? ours.server : endpoint;
  enrolment.tls_server_name = endpoint.empty() ? ours.tls_server_name : "";
  enrolment.proxy_url =
      args.given("cluster-proxy-url") ? args.text("cluster-proxy-url") : ours.proxy_url;
  enrolment.insecure = ours.insecure && ca_file.empty();
  enrolment.extra_ca = ours.ca;
  enrolment.shares_route =
      enrolment.endpoint == ours.server && enrolment.proxy_url == ours.proxy_url;
  enrolment.replaces_route =
      !endpoint.empty() || !ca_file.empty() || args.given("cluster-proxy-url");
  if (ca_file.empty()) {
    return {};
  }
  const auto ca = kubeio::read_file(ca_file);
  if (!ca) {
    return fail(ca.error());
  }
  const auto certificates = kubeio::parse_certificates(*ca);
  if (!certificates) {
    return fail({.kind = ErrorKind::usage,
                 .object = ca_file,
                 .cause = certificates.error().cause,
                 .next = "give --cluster-ca-file the member's CA certificate, as PEM"});
  }
  for (const auto& certificate : *certificates) {  // Leaves out any private key in the file.
    enrolment.ca += certificate.pem;
  }
  return {};
}

/// Adds the field's file and line to the error, if the entry comes from a fleet file.
Error at_field(const FleetEntry& entry, const std::string& field, Error error) {
  if (!entry.place.empty()) {
    const auto own = entry.field_places.find(field);
    error.cause = error.object.empty() ? error.cause : error.object + ": " + error.cause;
    error.object = own == entry.field_places.end() ? entry.place : own->second;
  }
  return error;
}

/// Combines the flags, which apply to every member, with the entry's fields, which take precedence.
Applicant applicant_for(const Context& context, const FleetEntry& entry,
                        const Result<kubeio::KubeContext>& member) {
  const Arguments& args = context.args;
  Applicant applicant{read_enrolment(args, entry.name, core::SyncMode::push)};
  core::Enrolment& enrolment = applicant.enrolment;
  auto read = read_labels(args, enrolment);
  for (const auto& [key, value] : entry.labels) {
    enrolment.labels[key] = value;
  }
  enrolment.provider = entry.provider.empty() ? enrolment.provider : entry.provider;
  enrolment.region = entry.region.empty() ? enrolment.region : entry.region;
  enrolment.zones = entry.zones.empty() ? enrolment.zones : entry.zones;
  if (read && member) {
    remember_member(context, entry.name, *member);
    applicant.connection = member->connection;
    read = read_route(args, entry.endpoint, member->connection, enrolment);
  }
  for (core::FieldError& found : core::validate_fields(enrolment)) {
    applicant.errors.push_back(at_field(entry, found.field, std::move(found.error)));
  }
  if (applicant.errors.empty() && !member) {
    const bool is_context =
        member.error().reason == kubeio::k_no_such_context && !entry.context.empty();
    applicant.errors.push_back(
        at_field(entry, is_context ? "context" : "kubeconfig", member.error()));
  } else if (applicant.errors.empty() && !read) {
    applicant.errors.push_back(at_field(entry, "", read.error()));
  }
  return applicant;
}

/// Loads the kubeconfig context of a fleet file's entry. If the entry names no context, the context
/// with the member's name is used. If that is missing from the entry's own kubeconfig, the current
/// context is used. The shared kubeconfig has no such default.
Result<kubeio::KubeContext> load_entry(kubeio::KubeconfigShelf& shelf, const Arguments& args,
                                       const FleetEntry& entry) {
  const bool has_own = !entry.kubeconfig.empty();
  const std::string file = has_own ? entry.kubeconfig : args.text("cluster-kubeconfig");
  auto loaded = shelf.load({file, entry.context.empty() ? entry.name : entry.context});
  if (!loaded && has_own && entry.context.empty() &&
      loaded.error().reason == kubeio::k_no_such_context) {
    return shelf.load({file});
  }
  return loaded;
}

}  // namespace

Applicant named_applicant(const Context& context) {
  const std::string& name = context.args.positional.front();
  return applicant_for(context,
                       {.name = name, .endpoint = context.args.text("cluster-api-endpoint")},
                       load_context(context, name, "cluster-kubeconfig", "cluster-context"));
}

std::vector<Applicant> applicants_in_file(const Context& context) {
  const std::string& file = context.args.text("filename");
  const auto text = kubeio::read_file(file == "-" ? "/dev/stdin" : file);
  if (!text) {
    return {{.errors = {text.error()}}};
  }
  const auto entries = parse_fleet_file(*text, file);
  if (!entries) {
    return {{.errors = entries.error()}};
  }
  kubeio::KubeconfigShelf shelf(context.environment);
  std::vector<Applicant> applicants;
  for (const FleetEntry& entry : *entries) {
    Applicant& applicant = applicants.emplace_back(
        applicant_for(context, entry, load_entry(shelf, context.args, entry)));
    applicant.enrolment.is_declared = true;
  }
  return applicants;
}

Result<std::vector<Applicant>> applicants_in_kubeconfig(const Context& context) {
  const std::string& file = context.args.text("cluster-kubeconfig");
  kubeio::KubeconfigShelf shelf(context.environment);
  const auto contexts = shelf.contexts(file);
  if (!contexts) {
    return fail(contexts.error());
  }
  std::map<std::string, std::vector<std::string>> claimants;
  for (const std::string& name : *contexts) {
    claimants[cluster_name_for(name)].push_back(name);
  }
  std::vector<Applicant> applicants;
  for (const std::string& own : *contexts) {
    const std::string name = cluster_name_for(own);
    const auto& rivals = claimants[name];
    Applicant& applicant =
        applicants.emplace_back(applicant_for(context, {.name = name}, shelf.load({file, own})));
    if (name.empty() || (name != own && rivals.size() > 1)) {
      applicant.enrolment.name = own;
      const std::string unnamed = "context " + own;
      context.console.hints().set_kubeconfig(
          unnamed, {.file = file, .context = own, .is_default_file = file.empty()});
      applicant.errors = {
          usage_error(name.empty() ? "no valid cluster name can be derived from this context's name"
                                   : fmt::format("the contexts {} would all be named {}",
                                                 kubeio::first_few(rivals), name),
                      "name it yourself: " + core::hints::join_as(unnamed, "NAME"))};
    }
    for (Error& error : applicant.errors) {
      error.cluster = applicant.enrolment.name;
    }
  }
  return applicants;
}

std::string cluster_name_for(const std::string& context_name) {
  // An EKS context is named by its ARN, which is too long. The cluster's name is the last part.
  const std::size_t start = context_name.starts_with("arn:") ? context_name.rfind('/') + 1 : 0;
  std::string name;
  for (const char letter : kubeio::lower_case(context_name.substr(start))) {
    if (static_cast<unsigned char>(letter) > 127) {
      return "";  // Dropping a non-ASCII letter would turn the name into a different one.
    }
    const bool is_valid = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (is_valid || (!name.empty() && (letter == '-' || name.back() != '-'))) {
      name += is_valid ? letter : '-';
    }
  }
  name.erase(name.find_last_not_of('-') + 1);
  return name.size() > core::k_max_cluster_name ? "" : name;
}

}  // namespace commands
