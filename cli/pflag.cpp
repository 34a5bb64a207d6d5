#include "cli/pflag.hpp"

#include <algorithm>

namespace cli {
namespace {

class Scanner {
 public:
  Scanner(const std::vector<std::string>& words, const std::vector<Flag>& flags)
      : m_words(words), m_flags(flags) {}

  Line scan() {
    bool flags_ended = false;
    while (m_next < m_words.size()) {
      const std::string& word = m_words[m_next++];
      if (flags_ended || word.size() < 2 || word[0] != '-') {
        m_line.positional.push_back(word);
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
    const auto flag = std::find_if(m_flags.begin(), m_flags.end(),
                                   [&](const Flag& known) { return known.name == name; });
    if (flag == m_flags.end()) {
      m_line.unknown.push_back("--" + name);
    } else if (equals != std::string::npos) {
      m_line.settings.push_back({name, word.substr(equals + 1)});
    } else {
      m_line.settings.push_back({name, detached_value(*flag)});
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
      if (rest.starts_with('=')) {
        m_line.settings.push_back({flag->name, rest.substr(1)});
        return;
      }
      if (flag->type != Flag::Type::boolean && !rest.empty()) {
        m_line.settings.push_back({flag->name, rest});
        return;
      }
      m_line.settings.push_back({flag->name, detached_value(*flag)});
    }
  }

  /// Returns the value of a flag that has no attached value: an implied value, or the next word.
  std::optional<std::string> detached_value(const Flag& flag) {
    if (flag.type == Flag::Type::boolean) {
      return "true";
    }
    const bool has_next = m_next < m_words.size();
    if (flag.name == "v" && !(has_next && is_level(m_words[m_next]))) {
      return "1";
    }
    return has_next ? std::optional(m_words[m_next++]) : std::nullopt;
  }

  static bool is_level(const std::string& word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
  }

  const std::vector<std::string>& m_words;
  const std::vector<Flag>& m_flags;
  std::size_t m_next = 0;
  Line m_line;
};

}  // namespace

std::string Line::last(std::string_view name) const {
  const auto found = std::find_if(settings.rbegin(), settings.rend(),
                                  [&](const Setting& setting) { return setting.name == name; });
  return found == settings.rend() ? "" : found->value.value_or("");
}

Line normalise(const std::vector<std::string>& words, const std::vector<Flag>& flags) {
  return Scanner(words, flags).scan();
}

}  // namespace cli
