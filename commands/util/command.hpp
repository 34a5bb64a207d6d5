#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/engine/plan/progress.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/http_server.hpp"

// What a command declares, what it is given and what it gives back. Parsing, help, completion
// and output all follow from these.
namespace commands {

using kubeio::Error;
using kubeio::ErrorKind;
using kubeio::fail;
using kubeio::Hint;
using kubeio::Result;

struct Context;

struct Suggestions {
  std::vector<std::string> words;
  bool continues = false;  ///< They only begin a word, so no space is to follow.
};

/// What Tab offers for the word being typed. The context holds the rest of the line.
using Completer = std::function<Suggestions(Context&, const std::string& typed)>;

struct Flag {
  enum class Type {
    text,
    boolean,
    integer,
    number,
    duration,
    list,   ///< Splits on commas, and repeats.
    array,  ///< Only repeats.
  };

  std::string name;
  Type type = Type::text;
  std::string fallback;  ///< The default, as it would be typed.
  std::string help;
  std::string value_name;  ///< FILE, NAME. Empty: after its type.
  char shorthand = '\0';
  std::vector<std::string> choices;  ///< If there are any, the only values allowed.
  bool hidden = false;
  Completer complete;  ///< Without one: its choices, or the paths for a FILE or a DIR.
};

/// The parsed command line. Asking for a flag that was not declared is a bug.
struct Arguments {
  using Value = std::variant<std::string, bool, std::int64_t, double, kubeio::Duration,
                             std::vector<std::string>>;

  std::vector<std::string> positional;
  std::map<std::string, Value, std::less<>> values;  ///< Every declared flag, and the global ones.
  std::vector<std::string> given_flags;

  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] kubeio::Duration duration(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& list(std::string_view name) const;
  [[nodiscard]] bool given(std::string_view name) const;
};

/// The user's terminal, or the pipes in its place. Control characters in text are made harmless.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  virtual ~Console() = default;

  /// Shows stages, steps, waits and notes on stderr: live on a terminal, else as plain lines. In a
  /// dry run it leaves steps out, since the report prints them.
  [[nodiscard]] virtual core::Progress& progress() = 0;
  /// Writes to stdout at once, as it is. Dropped under `-o json`, if the command has a JSON report.
  virtual void print(std::string_view text) = 0;
  /// Whether stdout can take no more, so that a command that only prints may as well stop.
  [[nodiscard]] virtual bool is_closed() const { return false; }
  /// One line on stderr.
  virtual void say(std::string_view line) = 0;
  /// Whether there is someone to ask: a terminal, with `CI` unset.
  [[nodiscard]] virtual bool can_ask() const = 0;
  [[nodiscard]] virtual bool confirm(std::string_view question) = 0;
  /// Prints every hint. It is told of each kubeconfig as that is loaded.
  [[nodiscard]] kubeio::HintPrinter& hints() { return m_hints; }

 private:
  kubeio::HintPrinter m_hints;
};

struct Context {
  const Arguments& args;
  Console& console;
  kubeio::Loop& loop;
  /// Opens real servers. For a command run with `--dry-run` it opens copies in memory.
  kubeio::Connector connect;
  kubeio::StringMap environment;
  std::string program;  ///< As it was invoked: `musterctl`, `build/musterctl`, `kubectl muster`.
  /// Answers HTTP on an address, from the loop.
  std::function<Result<kubeio::PageServer>(const std::string& address, kubeio::Pages)> serve_pages;
};

struct Report {
  /// Its steps, notes and errors. The first error's kind decides the exit code, except that a
  /// refusal wins. Steps are printed in a dry run, and notes that say what stays or remains always.
  core::Outcome outcome;
  std::vector<std::string> lines;  ///< For stdout, without `-o json`.
  kubeio::Object fields;           ///< Added to the JSON document.
  bool found_trouble = false;      ///< A diagnosis: with no error, the exit code is 5.
  /// Takes back what is of no use unseen, if stdout cannot be written. Gives its own errors.
  std::function<std::vector<Error>()> undo_if_unprinted;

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
  /// Pairs of a comment and the command line after the program's name.
  std::vector<std::pair<std::string, std::string>> examples;
  /// Besides the global ones, which include `--kubeconfig`. A command that declares no `output`
  /// flag of its own gets `-o text|json`.
  std::vector<Flag> flags;
  bool hidden = false;
  Completer complete;  ///< For its arguments.
  std::function<Report(Context&)> run;
};

inline constexpr std::size_t k_any_number = SIZE_MAX;

/// Every command, in the order that help lists them.
[[nodiscard]] std::vector<Command> all_commands();

}  // namespace commands
