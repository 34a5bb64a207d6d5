#include "cli/pflag.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "kubeio/base/text.hpp"

namespace cli {
namespace {

/// CLI11 gives a meaning to the arguments `-x`, `++`, `[a,b]` and, from version 2.4,
/// `token.create`. A leading space prevents that.
std::string escape_argument(const std::string& word) {
  const bool is_special = word.find_first_of(" -+[") == 0 || word.find('.') != std::string::npos;
  return is_special ? " " + word : word;
}

bool is_log_level(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
}

class Respeller {
 public:
  Respeller(const Words& words, const std::vector<Flag>& flags) : m_words(words), m_flags(flags) {}

  Respelled run() {
    bool flags_ended = false;
    while (m_next < m_words.size()) {
      const std::string& word = m_words[m_next++];
      if (flags_ended || word.size() < 2 || word[0] != '-') {
        m_line.words.push_back(escape_argument(word));
      } else if (word == "--") {
        flags_ended = true;
      } else if (word[1] == '-') {
        long_flag(word);
      } else {
        shorthands(word);
      }
    }
    return m_line;
  }

 private:
  void long_flag(const std::string& word) {
    const auto equals = word.find('=');
    std::string name = word.substr(0, equals).substr(2);
    std::replace(name.begin(), name.end(), '_', '-');
    if (const Flag* flag = find_flag(m_flags, name)) {
      add(*flag, equals == std::string::npos ? "" : word.substr(equals));
    } else {
      m_line.unknown.push_back("--" + name);
    }
  }

  /// Reads short flags in any of pflag's forms: `-w`, `-wA`, `-ojson`, `-o=json`, `-wo json`.
  void shorthands(const std::string& word) {
    for (std::size_t at = 1; at < word.size(); ++at) {
      const auto flag = std::find_if(m_flags.begin(), m_flags.end(), [&](const Flag& known) {
        return known.shorthand == word[at];
      });
      if (flag == m_flags.end()) {
        m_line.unknown.push_back(word.substr(0, word.find('=')));
        return;
      }
      const std::string rest = word.substr(at + 1);
      if (flag->type != Flag::Type::boolean || rest.starts_with('=')) {
        add(*flag, rest);
        return;
      }
      add(*flag, "");
    }
  }

  /// Adds a flag and its value. `attached` is what follows the flag in the same word. If that is
  /// nothing, the value is implied or is the next word, even if that word starts with a dash.
  void add(const Flag& flag, const std::string& attached) {
    m_line.words.push_back("--" + flag.name);
    const bool has_next = m_next < m_words.size();
    if (!attached.empty()) {
      m_line.words.push_back(attached.substr(attached.starts_with('=') ? 1 : 0));
    } else if (flag.type == Flag::Type::boolean) {
      m_line.words.emplace_back("true");
    } else if (flag.name == "v" && !(has_next && is_log_level(m_words[m_next]))) {
      m_line.words.emplace_back("1");
    } else if (has_next) {
      m_line.words.push_back(m_words[m_next++]);
    }
  }

  const Words& m_words;
  const std::vector<Flag>& m_flags;
  std::size_t m_next = 0;
  Respelled m_line;
};

/// Whether the whole text is a finite number in its type's range. CLI11 also accepts "nan" and
/// leading spaces, and does not notice an overflow.
bool is_number(Flag::Type type, const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const double value = type == Flag::Type::integer
                           ? static_cast<double>(std::strtoll(text.c_str(), &end, 0))  // 0x10, 010.
                           : std::strtod(text.c_str(), &end);
  return errno == 0 && std::isfinite(value) && !text.empty() && *end == '\0' &&
         kubeio::trim(text) == text;
}

/// Reads one line of CSV: an item in double quotes may contain commas.
tl::expected<Words, std::string_view> list_items(const std::string& text) {
  Words items;
  bool open = false;
  for (const auto& part : kubeio::split(text, ',')) {
    if (open) {
      items.back() += "," + part;
    } else {
      items.push_back(part);
    }
    open = open != (std::count(part.begin(), part.end(), '"') % 2 != 0);
  }
  for (auto& item : items) {
    if (item.find('"') == std::string::npos) {
      continue;
    }
    if (open || !item.starts_with('"') || !item.ends_with('"')) {
      return tl::make_unexpected("a list separated by commas, with quotes only around whole items");
    }
    item = item.substr(1, item.size() - 2);
    for (auto at = item.find("\"\""); at != std::string::npos; at = item.find("\"\"", at + 1)) {
      item.erase(at, 1);
    }
  }
  return items;
}

}  // namespace

Respelled respell(const Words& words, const std::vector<Flag>& flags) {
  return Respeller(words, flags).run();
}

std::string unescape_argument(const std::string& word) {
  return word.substr(word.starts_with(' ') ? 1 : 0);
}

tl::expected<Words, std::string_view> checked_items(Flag::Type type, const std::string& text) {
  using Type = Flag::Type;
  if (type == Type::boolean && !kubeio::contains({"1", "t", "T", "true", "True", "TRUE", "0", "f",
                                                  "F", "false", "False", "FALSE"},
                                                 text)) {
    return tl::make_unexpected("true or false");
  }
  if ((type == Type::integer || type == Type::number) && !is_number(type, text)) {
    return tl::make_unexpected(type == Type::integer ? "a whole number" : "a number");
  }
  if (type == Type::duration && !kubeio::parse_duration(text)) {
    return tl::make_unexpected("a duration such as 90s, 5m or 1h30m");
  }
  return type == Type::list ? list_items(text) : Words{text};
}

}  // namespace cli
