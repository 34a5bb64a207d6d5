#pragma once

#include <string>
#include <string_view>

#include "commands/util/wording.hpp"
#include "core/engine/plan/plan.hpp"

// Formats writes, notes and errors for the user. Control characters in them are escaped.
namespace cli {

using commands::verb_name;

/// Adds ANSI colours to text, if `colour` is set.
struct Style {
  bool colour = false;

  [[nodiscard]] std::string dim(std::string_view text) const { return paint("2", text); }
  [[nodiscard]] std::string red(std::string_view text) const { return paint("1;31", text); }
  [[nodiscard]] std::string green(std::string_view text) const { return paint("32", text); }
  [[nodiscard]] std::string yellow(std::string_view text) const { return paint("33", text); }
  [[nodiscard]] std::string cyan(std::string_view text) const { return paint("36", text); }

 private:
  [[nodiscard]] std::string paint(std::string_view code, std::string_view text) const;
};

/// "create Secret ns/x on member1".
[[nodiscard]] std::string step_to_do(const core::Step& step);
/// "created Secret ns/x on member1".
[[nodiscard]] std::string step_as_done(const core::Step& step);

/// "member1: Secret ns/x: the cause".
[[nodiscard]] std::string summary_of(const kubeio::Error& error);
/// Returns a newline and the "next:" lines, or an empty string if `next` is empty.
[[nodiscard]] std::string next_step(const std::string& next, std::string_view indent = "  ");
/// Returns "error: ", the error's summary and its "next:" lines.
[[nodiscard]] std::string error_text(const kubeio::Error& error, const kubeio::HintPrinter& hints,
                                     const Style& style);

[[nodiscard]] std::string kind_name(core::Note::Kind kind);
/// Whether the note names an object that was kept or that remains. Such notes go into the report on
/// stdout, and not into the progress on stderr.
[[nodiscard]] bool is_result(const core::Note& note);
/// "member1: Secret ns/x: the reason".
[[nodiscard]] std::string summary_of(const core::Note& note);
/// Returns the note's summary after a label such as "kept:", without the "next:" lines.
[[nodiscard]] std::string note_text(const core::Note& note, const Style& style);

}  // namespace cli
