#include "cli/output/format.hpp"

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"
#include "kubeio/base/text.hpp"

namespace cli {
namespace {

using commands::message_about;
using commands::printable_line;
using Kind = core::Note::Kind;

std::string target_of(const core::Step& step) {
  const auto& write = step.write;
  return printable_line(fmt::format(
      "{}{} on {}{}", kubeio::describe(write.ref),
      write.subresource.empty() ? "" : " (" + write.subresource + ")",
      step.endpoint.cluster == core::k_control_plane.cluster ? "the " : "", step.endpoint.cluster));
}

}  // namespace

std::string Style::paint(std::string_view code, std::string_view text) const {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string step_to_do(const core::Step& step) {
  return verb_name(step.write.verb) + " " + target_of(step);
}

std::string step_as_done(const core::Step& step) {
  const std::string verb = verb_name(step.write.verb);
  return verb + (verb.ends_with('e') ? "d " : "ed ") + target_of(step);
}

std::string summary_of(const kubeio::Error& error) {
  return printable_line(message_about(error.cluster, error.object, error.cause));
}

std::string next_step(const std::string& next, std::string_view indent) {
  std::string text;
  for (const auto& line : kubeio::split(next, '\n')) {
    text +=
        fmt::format("\n{}{}{}", indent, text.empty() ? "next: " : "      ", printable_line(line));
  }
  return text;
}

std::string error_text(const kubeio::Error& error, const kubeio::HintPrinter& hints,
                       const Style& style) {
  return style.red("error:") + " " + summary_of(error) + next_step(hints.text(error.next));
}

std::string kind_name(Kind kind) {
  switch (kind) {
    case Kind::deleting:
      return "deleting";
    case Kind::kept:
      return "kept";
    case Kind::remains:
      return "remains";
    case Kind::warning:
      break;
  }
  return "warning";
}

bool is_result(const core::Note& note) {
  return note.kind == Kind::kept || note.kind == Kind::remains;
}

std::string summary_of(const core::Note& note) {
  return printable_line(message_about(note.cluster, note.object, note.reason));
}

std::string note_text(const core::Note& note, const Style& style) {
  const std::string label =
      note.kind == Kind::deleting ? "will delete:" : kind_name(note.kind) + ":";
  return (note.kind == Kind::kept ? style.cyan(label) : style.yellow(label)) + " " +
         summary_of(note);
}

}  // namespace cli
