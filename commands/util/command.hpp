#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/engine/plan/progress.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/http_server.hpp"

// The interface between a command and the dispatcher in cli/: what a command declares, receives and
// returns. Parsing, help, completion and output are all derived from the declaration. `Command`
// plays the part of `cobra.Command` in karmadactl.
namespace commands {

using kubeio::Error;
using kubeio::ErrorKind;
using kubeio::fail;
using kubeio::Hint;
using kubeio::Result;

struct Context;

/// The candidates for shell completion of one word.
struct Suggestions {
  std::vector<std::string> words;
  /// Each candidate is only the start of a word, such as "deployment/", so the shell must not add a
  /// space after it.
  bool no_space = false;
};

/// Returns the completions of the word that is being typed. `Context::args` holds the rest of the
/// command line.
using Completer = std::function<Suggestions(Context&, const std::string& typed)>;

struct Flag {
  enum class Type {
    text,
    boolean,
    integer,
    number,
    duration,
    list,   ///< May be repeated, and each value is split at commas (pflag's StringSlice).
    array,  ///< May be repeated, and no value is split (pflag's StringArray).
  };

  std::string name;
  Type type = Type::text;
  std::string default_value;  ///< The default value, as the user would type it.
  std::string help;
  /// The value's placeholder in help, such as FILE or NAME. If empty, it is derived from `choices`
  /// or `type`.
  std::string value_name;
  char shorthand = '\0';
  std::vector<std::string> choices;  ///< If not empty, only these values are allowed.
  bool hidden = false;
  /// Completes the flag's value. If unset, `choices` are offered. A flag whose `value_name` is FILE
  /// or DIR always completes paths.
  Completer complete;
};

/// The parsed command line. An accessor throws `std::logic_error` for a flag that the command did
/// not declare with that type.
struct Arguments {
  using Value = std::variant<std::string, bool, std::int64_t, double, kubeio::Duration,
                             std::vector<std::string>>;

  std::vector<std::string> positional;
  /// Every flag of the command and every global flag, given or not.
  std::map<std::string, Value, std::less<>> values;
  std::vector<std::string> given_flags;

  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] kubeio::Duration duration(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& list(std::string_view name) const;
  [[nodiscard]] bool given(std::string_view name) const;
};

/// The user's terminal, or the pipes that replace it. Control characters are escaped, except in
/// text that `print` writes to a pipe or a file.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  virtual ~Console() = default;

  /// Shows phases, waits, notes and, with -v, writes on stderr: redrawn in place on a terminal, and
  /// otherwise as plain lines. A dry run leaves out the writes, because its report lists them.
  [[nodiscard]] virtual core::Progress& progress() = 0;
  /// Writes to stdout immediately, and adds no newline. The text is dropped when `-o json` asks for
  /// a JSON report.
  virtual void print(std::string_view text) = 0;
  /// Whether a write to stdout has failed. A command that only prints can then stop.
  [[nodiscard]] virtual bool is_closed() const { return false; }
  /// Writes one line to stderr.
  virtual void say(std::string_view line) = 0;
  /// Whether the user can be prompted: stdin and stderr are terminals, and `CI` is unset.
  [[nodiscard]] virtual bool can_ask() const = 0;
  [[nodiscard]] virtual bool confirm(std::string_view question) = 0;
  /// Formats the commands that messages suggest. Each kubeconfig is registered here when it is
  /// loaded, so that a suggested command reaches the same cluster.
  [[nodiscard]] kubeio::HintPrinter& hints() { return m_hints; }

 private:
  kubeio::HintPrinter m_hints;
};

/// Everything that a running command gets from the dispatcher.
struct Context {
  const Arguments& args;
  Console& console;
  kubeio::Loop& loop;
  /// Connects to an API server. With `--dry-run`, writes go to an in-memory overlay of that server.
  kubeio::Connector connect;
  kubeio::StringMap environment;
  /// The program's name as it was invoked: `musterctl`, `build/musterctl` or `kubectl muster`.
  std::string program;
  /// Serves HTTP on `address` from the event loop, for health probes and metrics.
  std::function<Result<kubeio::PageServer>(const std::string& address, kubeio::Pages)> serve_pages;
  std::function<Result<kubeio::PageServer>(const std::string& address, kubeio::Webhook)>
      serve_webhook;
  /// Like `connect`, but with no overlay. A command that uses it in a dry run must send no write.
  kubeio::Connector connect_without_overlay;
  std::unique_ptr<core::Driver> lazy_driver;  ///< Created by the first call of `driver`.

  /// The driver that runs the command's jobs and shows their progress on the console.
  /// `connect_control_plane` in options.hpp connects it to the control plane.
  [[nodiscard]] core::Driver& driver() {
    if (!lazy_driver) {
      lazy_driver = std::make_unique<core::Driver>(loop, connect, console.progress());
    }
    return *lazy_driver;
  }
};

/// The result of a command. The dispatcher prints it and derives the exit code from it.
struct Report {
  /// The command's writes, notes and errors. The kind of the first error decides the exit code,
  /// unless any error is a refusal. The report lists the writes only in a dry run or as JSON. It
  /// always lists the notes about objects that were kept or that remain.
  core::Outcome outcome;
  std::vector<std::string> lines;  ///< Printed on stdout, unless `-o json` is given.
  kubeio::Object fields;           ///< Added to the document that `-o json` prints.
  bool found_trouble = false;  ///< `doctor` found a problem. Without an error, the exit code is 5.
  /// Called if the report cannot be written to stdout, to delete what is useless unless the user
  /// sees it, such as a new bootstrap token. Returns the errors of that cleanup.
  std::function<std::vector<Error>()> undo_if_unprinted;
  bool has_private_key = false;  ///< If stdout is a file, only its owner may read it afterwards.

  [[nodiscard]] static Report failure(Error error) {
    return {.outcome = {.errors = {std::move(error)}}};
  }
};

struct Command {
  std::string name;       ///< "join", "token create".
  std::string arguments;  ///< For the usage line: "NAME...".
  std::size_t min_arguments = 0;
  std::size_t max_arguments = 0;
  std::string summary;
  std::string description;
  /// Each example is a comment and a command line without the program's name.
  std::vector<std::pair<std::string, std::string>> examples;
  /// The command's own flags. The global flags, such as `--kubeconfig`, are added to them. A
  /// command that declares no `output` flag gets `-o text|json`. One whose own `output` flag
  /// defaults to `text` keeps both formats.
  std::vector<Flag> flags;
  bool hidden = false;
  int request_log_level = 1;  ///< The lowest `-v` at which API requests are logged.
  Completer complete;         ///< Completes the positional arguments.
  /// The dispatcher treats a returned error as a report that has only this error.
  std::function<Result<Report>(Context&)> run;
};

/// A `Command::max_arguments` that sets no limit.
inline constexpr std::size_t k_any_number = SIZE_MAX;

/// Every command, in the order that help lists them.
[[nodiscard]] std::vector<Command> all_commands();

/// The version of this build, in the form "v1.2.3".
[[nodiscard]] std::string program_version();

}  // namespace commands
