#include "core/interpreter/lua_rewrite.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

namespace core {
namespace {

struct LuaToken {
  std::string_view gap;   ///< The white space and comments before the token.
  std::string_view text;  ///< Empty at the end of the script.
};

bool is_lua_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool is_any_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

bool is_lua_name(std::string_view text) {
  return !text.empty() && is_word_character(text[0]) && !is_lua_digit(text[0]) &&
         !is_any_of(text, {"and",      "break",  "do",   "else", "elseif", "end",  "false", "for",
                           "function", "goto",   "if",   "in",   "local",  "nil",  "not",   "or",
                           "repeat",   "return", "then", "true", "until",  "while"});
}

/// The length of the `[[...]]` or `[=[...]=]` at the start of the text, or 0 if there is none.
std::size_t long_bracket_length(std::string_view text) {
  const auto second = text.find_first_not_of('=', 1);
  if (!text.starts_with('[') || second == std::string_view::npos || text[second] != '[') {
    return 0;
  }
  const std::string closing = "]" + std::string(second - 1, '=') + "]";
  const auto end = text.find(closing, second);
  return end == std::string_view::npos ? text.size() : end + closing.size();
}

std::size_t gap_length(std::string_view text) {
  std::size_t length = 0;
  while (true) {
    length = std::min(text.find_first_not_of(" \t\r\n\f\v", length), text.size());
    if (!text.substr(length).starts_with("--")) {
      return length;
    }
    const std::size_t block = long_bracket_length(text.substr(length + 2));
    length = block > 0 ? length + 2 + block : text.find_first_of("\r\n", length);
  }
}

std::size_t token_length(std::string_view text) {
  std::size_t length = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (length < text.size() && text[length] != text[0]) {
      length += text[length] == '\\' ? 2 : 1;
    }
    return std::min(length + 1, text.size());
  }
  if (is_word_character(text[0])) {
    while (length < text.size() &&
           (is_word_character(text[length]) || (is_lua_digit(text[0]) && text[length] == '.'))) {
      ++length;
    }
    return length;
  }
  for (const std::string_view symbol : {"...", "..", "==", "~=", "<=", ">="}) {
    if (text.starts_with(symbol)) {
      return symbol.size();
    }
  }
  return std::max(long_bracket_length(text), length);
}

std::vector<LuaToken> split_into_tokens(std::string_view source) {
  std::vector<LuaToken> tokens;
  do {
    const std::string_view gap = source.substr(0, gap_length(source));
    source.remove_prefix(gap.size());
    tokens.push_back({gap, source.substr(0, source.empty() ? 0 : token_length(source))});
    source.remove_prefix(tokens.back().text.size());
  } while (!tokens.back().text.empty());
  return tokens;
}

std::string without_unknown_escapes(std::string_view literal) {
  constexpr std::string_view k_known = "abfnrtv\\\"'\r\n0123456789";
  std::string text;
  for (std::size_t i = 0; i < literal.size(); ++i) {
    if (literal[i] == '\\' && i + 1 < literal.size()) {
      text.append(k_known.find(literal[++i]) == std::string_view::npos ? 0 : 1, '\\');
    }
    text += literal[i];
  }
  return text;
}

class LuaRewriter {
 public:
  /// The text that replaces a token, given the tokens before and after it.
  std::string rewrite(std::string_view before, std::string_view token, std::string_view after) {
    const bool starts_field =
        (is_in(Scope::table) || is_in(Scope::table_argument)) && is_any_of(before, {"{", ",", ";"});
    if (starts_field && is_lua_name(token) && after == "=") {
      return "[__key\"" + std::string(token) + "\"]";
    }
    if (starts_field && token == "[") {
      m_scopes.push_back(Scope::key);
      return "[__key(";
    }
    if (token == "{") {
      const bool is_argument = is_lua_name(before) || is_any_of(before, {")", "]", "}"}) ||
                               before.ends_with('"') || before.ends_with('\'') ||
                               before.ends_with(']');
      m_scopes.push_back(is_argument ? Scope::table_argument : Scope::table);
      return "(__table{";
    }
    if (is_any_of(token, {"}", "]", ")", "end", "until"}) && !m_scopes.empty()) {
      return close(before, token, after);
    }
    if (token == "(" && is_in(Scope::function_name)) {
      m_scopes.back() = Scope::other;
      m_scopes.push_back(Scope::parameters);
    } else if (is_any_of(token, {"(", "[", "if", "do", "repeat", "function"})) {
      m_scopes.push_back(token == "function" ? Scope::function_name : Scope::other);
    }
    if (token.starts_with('"') || token.starts_with('\'')) {
      return without_unknown_escapes(token);
    }
    return std::string(token == ".." ? ".. __join .. " : token);
  }

 private:
  enum class Scope { table, table_argument, key, function_name, parameters, other };

  [[nodiscard]] bool is_in(Scope scope) const {
    return !m_scopes.empty() && m_scopes.back() == scope;
  }

  std::string close(std::string_view before, std::string_view token, std::string_view after) {
    const Scope scope = m_scopes.back();
    m_scopes.pop_back();
    if (token == "}") {
      // A "(" after a table constructor begins a new statement. The semicolon stops Lua from
      // reading it as a call of the parenthesised table.
      return scope == Scope::table && after == "(" ? "});" : "})";
    }
    if (scope == Scope::parameters && before == "...") {
      return std::string(token) + " local arg = __arguments(...);";
    }
    return (scope == Scope::key ? ")" : "") + std::string(token);
  }

  std::vector<Scope> m_scopes;
};

}  // namespace

std::string rewrite_gopher_lua(std::string_view source) {
  const std::vector<LuaToken> tokens = split_into_tokens(source);
  std::string text = "local __table, __key, __join, __arguments = ...; ";
  LuaRewriter rewriter;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    text += tokens[i].gap;
    text += rewriter.rewrite(i > 0 ? tokens[i - 1].text : "", tokens[i].text,
                             i + 1 < tokens.size() ? tokens[i + 1].text : "");
  }
  return text;
}

std::map<std::string, int> names_missing_in_karmada(std::string_view source) {
  const std::vector<LuaToken> tokens = split_into_tokens(source);
  std::map<std::string, int> found;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    const bool is_method = tokens[i - 1].text == ":";
    if (!is_method && (tokens[i - 1].text != "." || (i > 2 && tokens[i - 3].text == "."))) {
      continue;
    }
    const std::string name =
        std::string(is_method ? "string" : tokens[i - 2].text) + "." + std::string(tokens[i].text);
    if (!found.contains(name) &&
        (name.starts_with("coroutine.") ||
         is_any_of(name, {"string.gsub", "string.rep", "table.pack", "table.unpack"}))) {
      found[name] = 1 + static_cast<int>(std::count(source.data(), tokens[i].text.data(), '\n'));
    }
  }
  return found;
}

}  // namespace core
