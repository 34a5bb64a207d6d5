#include "cli/output/report.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"

namespace cli {
namespace {

using kubeio::ErrorKind;
using kubeio::Json;

constexpr int k_schema_version = 1;
constexpr int k_exit_trouble = 5;
constexpr const char* k_redacted = "<redacted>";

struct ErrorKindInfo {
  const char* name;
  int exit_code;
};

ErrorKindInfo error_kind_info(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::usage:
      return {"usage", 2};
    case ErrorKind::refused:
      return {"refused", 3};
    case ErrorKind::unfinished:
      return {"unfinished", 4};
    case ErrorKind::interrupted:
      return {"interrupted", 130};
    case ErrorKind::failed:
      break;
  }
  return {"failed", 1};
}

template <class T, class Key>
void keep_first(std::vector<T>& items, Key key) {
  std::set<std::string> seen;
  std::erase_if(items, [&](const T& item) { return !seen.insert(key(item)).second; });
}

/// Redacts the value at the path `keys`. If that value is a map, redacts each value in the map.
void redact_field(Json& object, std::initializer_list<const char*> keys) {
  Json* secret = &object;
  for (const char* key : keys) {
    if (!secret->contains(key)) {
      return;
    }
    secret = &(*secret)[key];
  }
  for (auto& value : *secret) {  // Iterating over a JSON string visits the string itself.
    value = value.is_null() ? Json() : Json(k_redacted);
  }
}

/// Redacts credentials recursively, because a Work embeds whole Secrets. The caller passes `kind`,
/// because the body of a patch has no kind.
void redact(Json& value, const std::string& kind) {
  if (kind == "Secret") {
    redact_field(value, {"data"});
    redact_field(value, {"stringData"});
    redact_field(value,
                 {"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"});
  } else if (kind == "CertificateSigningRequest") {
    redact_field(value, {"spec", "request"});
  } else if (kind == "Cluster") {
    redact_field(value, {"spec", "proxyHeader"});
    if (kubeio::text_at(value, "spec.proxyURL").find('@') != std::string::npos) {
      redact_field(value, {"spec", "proxyURL"});
    }
  }
  const std::string proxy_flag = "--proxy-server-address=";  // A flag in the agent's Deployment.
  if (const auto text = kubeio::text_at(value, "");
      text.starts_with(proxy_flag) && text.find('@') != std::string::npos) {
    value = proxy_flag + k_redacted;
  }
  if (value.is_structured()) {
    for (auto& child : value) {
      redact(child, kubeio::text_at(child, "kind"));
    }
  }
}

Json step_json(const core::Step& step, bool with_body) {
  const auto& write = step.write;
  Json json;
  json["cluster"] = step.endpoint.cluster;
  json["verb"] = verb_name(write.verb);
  json["apiVersion"] = write.ref.type.api_version;
  json["kind"] = write.ref.type.kind;
  json["namespace"] = write.ref.ns;
  json["name"] = write.ref.name;
  json["subresource"] = write.subresource;
  json["reason"] = step.reason;
  if (with_body && write.verb != kubeio::Verb::remove) {
    redact(json["body"] = write.body.json(), write.ref.type.kind);
  }
  return json;
}

/// Formats the notes about objects that were kept or that remain. If consecutive notes have the
/// same "next:" line, it is printed only after the last of them.
std::string results_text(std::vector<core::Note> results, const kubeio::HintPrinter& hints,
                         const Style& style) {
  std::erase_if(results, std::not_fn(is_result));
  std::string text;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool shared = i + 1 < results.size() && results[i + 1].next == results[i].next;
    text += note_text(results[i], style) + (shared ? "" : next_step(hints.text(results[i].next))) +
            "\n";
  }
  return text;
}

std::string plan_text(const core::Outcome& outcome, const Style& style) {
  std::string text;
  for (const auto& step : outcome.steps) {
    text += fmt::format("would {}{}\n", step_to_do(step),
                        style.dim(": " + commands::printable_line(step.reason)));
  }
  for (const auto& note : outcome.notes) {
    if (note.kind == core::Note::Kind::deleting) {
      text += style.yellow("would be deleted:") + " " + summary_of(note) + "\n";
    }
  }
  return text;
}

}  // namespace

int exit_code(const commands::Report& report) {
  const auto& errors = report.outcome.errors;
  if (errors.empty()) {
    return report.found_trouble ? k_exit_trouble : 0;
  }
  const bool refused = std::any_of(errors.begin(), errors.end(), [](const auto& error) {
    return error.kind == ErrorKind::refused;
  });
  return error_kind_info(refused ? ErrorKind::refused : errors.front().kind).exit_code;
}

void drop_duplicates(core::Outcome& outcome, const kubeio::HintPrinter& hints) {
  keep_first(outcome.errors, [&](const auto& error) {
    return error_kind_info(error.kind).name + error_text(error, hints, {});
  });
  keep_first(outcome.notes,
             [&](const auto& note) { return note_text(note, {}) + hints.text(note.next); });
}

std::string text_report(const commands::Report& report, const kubeio::HintPrinter& hints,
                        bool dry_run, const Style& style) {
  std::string text = dry_run ? plan_text(report.outcome, style) : "";
  text += results_text(report.outcome.notes, hints, style);
  for (const auto& line : report.lines) {
    text += commands::printable(line) + "\n";
  }
  if (dry_run && (!text.empty() || report.outcome.errors.empty())) {
    text += style.cyan("dry run:") + " nothing was changed\n";
  }
  return text;
}

std::string json_report(const commands::Report& report, const kubeio::HintPrinter& hints,
                        const std::string& command, bool dry_run) {
  const auto& outcome = report.outcome;
  Json json = report.fields.json().is_object() ? report.fields.json() : Json::object();
  json["schemaVersion"] = k_schema_version;
  json["command"] = command;
  json["ok"] = exit_code(report) == 0;
  json["exitCode"] = exit_code(report);
  json["dryRun"] = dry_run;
  json["steps"] = json["notes"] = json["errors"] = Json::array();
  for (const auto& step : outcome.steps) {
    json["steps"].push_back(step_json(step, dry_run));
  }
  for (const auto& note : outcome.notes) {
    json["notes"].push_back(kubeio::StringMap{{"kind", kind_name(note.kind)},
                                              {"cluster", note.cluster},
                                              {"object", note.object},
                                              {"reason", note.reason},
                                              {"next", hints.text(note.next)}});
  }
  for (const auto& error : outcome.errors) {
    json["errors"].push_back(kubeio::StringMap{{"kind", error_kind_info(error.kind).name},
                                               {"cluster", error.cluster},
                                               {"object", error.object},
                                               {"cause", error.cause},
                                               {"next", hints.text(error.next)}});
  }
  return kubeio::to_text(json, 2) + "\n";
}

}  // namespace cli
