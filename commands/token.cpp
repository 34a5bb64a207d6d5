#include <fmt/core.h>

#include "commands/printers/table.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/bootstrap_tokens.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using kubeio::Json;
using Type = Flag::Type;

/// Returns a job that checks that the server is a Karmada control plane, and then runs `phases`.
core::Job token_job(const std::string& name, std::vector<core::Phase> phases) {
  phases.insert(phases.begin(), core::require_control_plane());
  return {name, std::move(phases)};
}

Json token_json(const core::StoredToken& stored, bool with_secret) {
  Json json;
  json["id"] = stored.token.id;
  if (with_secret) {
    json["token"] = stored.token.whole().reveal();
  }
  json["expires"] = stored.expires ? Json(kubeio::format_time(*stored.expires)) : Json();
  json["usages"] = stored.usages;
  json["groups"] = stored.groups;
  json["description"] = stored.description;
  return json;
}

Result<std::string> register_command(const Context& context,
                                     const kubeio::Connection& control_plane,
                                     const kubeio::BootstrapToken& token) {
  const auto& usages = context.args.list("usages");
  if (!kubeio::contains(usages, "signing") || !kubeio::contains(usages, "authentication")) {
    return fail_usage("register needs a token for both signing and authentication",
                      "leave out --usages or --print-register-command");
  }
  const auto target = core::register_target(control_plane);
  if (!target) {
    return fail(target.error());
  }
  return fmt::format("{} register {} --token {} --discovery-token-ca-cert-hash {}", context.program,
                     kubeio::shell_word(target->api_endpoint), token.whole().reveal(),
                     kubeio::join(target->pins, ","));
}

Result<Report> create(Context& context) {
  const auto& args = context.args;
  const core::TokenOptions options{.ttl = args.duration("ttl"),
                                   .usages = args.list("usages"),
                                   .groups = args.list("groups"),
                                   .description = args.text("description")};
  if (auto errors = core::check_token_options(options); !errors.empty()) {
    return Report{.outcome = {.errors = std::move(errors)}};
  }
  const auto control_plane = connect_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  const auto token = kubeio::random_bootstrap_token();
  const bool as_command = args.flag("print-register-command");
  const auto line = as_command ? register_command(context, control_plane->connection, token)
                               : token.whole().reveal();
  if (!line) {
    return fail(line.error());
  }

  const auto target = core::register_target(control_plane->connection);
  const auto pins = as_command && target ? target->pins : std::vector<std::string>();
  const core::Job job =
      token_job("token", {core::check_register(control_plane->connection, options, pins),
                          core::create_token(token, options)});
  Report report{.outcome = context.driver().run(job)};
  if (!report.outcome.errors.empty() || args.flag("dry-run")) {
    return report;
  }
  Json fields{{"id", token.id}, {"token", token.whole().reveal()}};
  if (as_command) {
    fields["registerCommand"] = *line;
  }
  report.lines = {*line};
  report.undo_if_unprinted = [&loop = context.loop, connect = context.connect,
                              connection = control_plane->connection, id = token.id] {
    core::Progress silent;
    core::Driver driver(loop, connect, silent);
    driver.connect(core::k_control_plane, connection);
    auto errors = driver.run(core::Job{id, {core::delete_token(id)}}).errors;
    for (Error& error : errors) {
      error.next = "the token was created but could not be printed, so delete it: " +
                   core::hints::musterctl({"token", "delete", id});
    }
    return errors;
  };
  report.fields = kubeio::Object(std::move(fields));
  return report;
}

Result<Report> list(Context& context) {
  const auto control_plane = connect_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  core::TokenList found;
  Report report{.outcome = context.driver().run(token_job("token", {core::list_tokens(found)}))};
  if (!report.outcome.errors.empty()) {
    return report;
  }
  const bool ids_only = context.args.flag("ids-only");
  Json fields;
  fields["tokens"] = Json::array();
  std::vector<Row> rows{{"TOKEN", "TTL", "EXPIRES", "USAGES", "DESCRIPTION", "EXTRA GROUPS"}};
  for (const auto& stored : found.tokens) {
    fields["tokens"].push_back(token_json(stored, !ids_only));
    report.lines.push_back(stored.token.id);
    rows.push_back({stored.token.whole().reveal(),
                    stored.expires ? remaining_text(*stored.expires - found.now) : "<forever>",
                    stored.expires ? kubeio::format_time(*stored.expires) : "<never>",
                    kubeio::join(stored.usages, ","), stored.description,
                    kubeio::join(stored.groups, ",")});
  }
  if (!ids_only && !found.tokens.empty()) {
    report.lines = Table().lines(std::move(rows));
  }
  report.fields = kubeio::Object(std::move(fields));
  return report;
}

/// Returns the token IDs in the arguments, in order and without duplicates.
Result<std::vector<std::string>> ids_given(const Arguments& args) {
  std::vector<std::string> ids;
  for (std::size_t i = 0; i < args.positional.size(); ++i) {
    auto id = core::token_id(args.positional[i]);
    if (!id) {
      id.error().object = fmt::format("argument {}", i + 1);
      return fail(id.error());
    }
    if (!kubeio::contains(ids, *id)) {
      ids.push_back(*id);
    }
  }
  return ids;
}

Result<Report> remove(Context& context) {
  const Hint list_command = core::hints::musterctl({"token", "list", "--ids-only"});
  auto ids = ids_given(context.args);
  if (!ids) {
    ids.error().next = list_command;
    return fail(ids.error());
  }
  const auto control_plane = connect_control_plane(context);
  if (!control_plane) {
    return fail(control_plane.error());
  }
  // Each token gets its own job, so that one failure, such as a token that has expired and is gone,
  // does not leave the later tokens valid.
  std::vector<core::Job> jobs;
  for (const auto& id : *ids) {
    jobs.push_back(token_job(id, {core::delete_token(id)}));
  }
  const auto outcomes = context.driver().run(std::move(jobs));

  Report report;
  Json fields;
  fields["deleted"] = Json::array();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    append_outcome(report.outcome, outcomes[i]);
    if (outcomes[i].errors.empty() && !context.args.flag("dry-run")) {
      report.lines.push_back(fmt::format("bootstrap token \"{}\" deleted", ids->at(i)));
      fields["deleted"].push_back(ids->at(i));
    }
  }
  for (Error& error : report.outcome.errors) {
    error.next = error.status == 404 ? list_command : error.next;
  }
  report.fields = kubeio::Object(std::move(fields));
  return report;
}

}  // namespace

Command token_create_command() {
  return {.name = "token create",
          .summary = "Create a bootstrap token for registering a pull member",
          .description =
              "Until the token expires, anyone who has it can register any cluster, and gets broad "
              "access to the control plane in doing so. Keep --ttl short.",
          .examples = {{"Print the line to run for a new pull member",
                        "token create --print-register-command"},
                       {"Create a token that lasts ten minutes",
                        "token create --ttl 10m --description edge-1"}},
          .flags = {karmada_context_flag(),
                    {.name = "ttl",
                     .type = Type::duration,
                     .default_value = "24h0m0s",
                     .help = "How long the token lasts; with 0 it never expires"},
                    {.name = "usages",
                     .type = Type::list,
                     .default_value = "signing,authentication",
                     .help = "What the token may be used for",
                     .complete = one_of({"signing", "authentication"})},
                    {.name = "groups",
                     .type = Type::list,
                     .default_value = core::k_default_token_group,
                     .help = "The groups that the token's user is in"},
                    {.name = "description", .help = "A note on what the token is for"},
                    bool_flag("print-register-command",
                              "Print the whole register command, not just the token"),
                    dry_run_flag()},
          .run = create};
}

Command token_list_command() {
  return {
      .name = "token list",
      .summary = "List the bootstrap tokens",
      .description =
          "The output includes the tokens' secrets. If the output is logged, use --ids-only.",
      .examples = {{"List the tokens without their secrets", "token list --ids-only"},
                   {"Also show each token's expiry and groups", "token list --ids-only -o json"}},
      .flags = {karmada_context_flag(),
                bool_flag(
                    "ids-only",
                    "Print only the token IDs, one per line; with -o json, leave out the secrets")},
      .run = list};
}

Command token_delete_command() {
  return {.name = "token delete",
          .arguments = "ID|TOKEN...",
          .min_arguments = 1,
          .max_arguments = k_any_number,
          .summary = "Delete bootstrap tokens",
          .description =
              "Deleting a token does not affect the members that have already registered with it.",
          .examples = {{"Delete a token by its ID", "token delete abcdef"}},
          .flags = {karmada_context_flag(), dry_run_flag()},
          .complete = token_ids,
          .run = remove};
}

}  // namespace commands
