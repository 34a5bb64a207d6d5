#include <algorithm>
#include <bit>
#include <optional>
#include <sstream>
#include <utility>

#include <fmt/core.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "kubeio/base/encoding.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/yaml/located.hpp"
#include "kubeio/yaml/quoting.hpp"
#include "kubeio/yaml/verbatim.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "kubeio/yaml/yaml_scalar.hpp"

// Values are built from the callbacks of yaml-cpp's parser. The library's own tree is not used: it
// has no scalar types, no merge keys and no limit on aliases, it allows cycles, and it keeps the
// first of two equal keys where Go keeps the last.
namespace kubeio {
namespace {

/// This is below yaml-cpp's own depth limit, which the library reports only as "bad file".
constexpr std::size_t k_max_yaml_depth = 400;
/// The approximate memory of one value. `k_max_copied_bytes` limits the total that anchors and
/// aliases may copy.
constexpr std::size_t k_value_bytes = 64;
constexpr std::size_t k_max_copied_bytes = std::size_t{16} << 20;
constexpr std::size_t k_max_yaml_punctuation = 4'000'000;

std::string too_deep() {
  return fmt::format("it is nested deeper than {}", k_max_yaml_depth);
}

Error invalid(std::ptrdiff_t line, std::string_view problem) {
  return usage_error(fmt::format("not valid YAML at line {}: {}", line, problem));
}

std::ptrdiff_t line_at(std::string_view text, std::size_t offset) {
  const auto before = text.substr(0, offset);
  return std::count(before.begin(), before.end(), '\n') + 1;
}

/// Rejects input that would exhaust memory. yaml-cpp buffers every token of a `[...]` or `{...}`
/// before it reports the first, so this check has to run without the parser. As a result, it also
/// counts punctuation inside quoted strings.
Result<> check_size_limits(std::string_view text) {
  constexpr std::string_view k_marks = "[]{},:?\"'&*!\n";
  constexpr std::size_t k_surely_too_deep = 100'000;
  std::size_t marks = 0;
  std::size_t depth = 0;
  for (auto i = text.find_first_of(k_marks); i != std::string_view::npos;
       i = text.find_first_of(k_marks, i + 1)) {
    if (text[i] == '[' || text[i] == '{') {
      ++depth;
    } else if ((text[i] == ']' || text[i] == '}') && depth > 0) {
      --depth;
    }
    if (depth > k_surely_too_deep) {
      return fail(invalid(line_at(text, i), too_deep()));
    }
    if (++marks > k_max_yaml_punctuation) {
      return fail(invalid(line_at(text, i),
                          fmt::format("it has more than {} million lines and punctuation marks",
                                      k_max_yaml_punctuation / 1'000'000)));
    }
  }
  return {};
}

/// Rejects control characters and unknown `%` directives, as Go does. yaml-cpp accepts them, and
/// for some of them silently drops the rest of the document.
Result<> check_characters(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f) {
      return fail(invalid(line_at(text, i), "it holds a control character"));
    }
    if (c == '%' && (i == 0 || text[i - 1] == '\n') && !text.substr(i).starts_with("%YAML ") &&
        !text.substr(i).starts_with("%TAG ")) {
      return fail(invalid(line_at(text, i), "a line cannot start with '%'"));
    }
  }
  return {};
}

/// Appends an end-of-document marker, so that an unclosed quote is an error. yaml-cpp accepts a
/// line break followed by the end of the input as a closing quote, but rejects the marker inside
/// quotes.
std::string with_end_marker(std::string text) {
  if (const auto last = text.find_last_not_of(" \t");
      last != std::string::npos && text[last] == '\n') {
    text.replace(last + 1, std::string::npos, "...\n");
  }
  return text;
}

/// yaml-cpp decodes the escapes `\_` and `\N` to single bytes, which are not valid UTF-8. This adds
/// the missing lead byte. The input was valid UTF-8, so any continuation byte without a lead byte
/// comes from such an escape.
std::string with_escapes_repaired(std::string_view text) {
  std::string repaired;
  int awaited = 0;
  for (const char c : text) {
    const int ones = std::countl_one(static_cast<unsigned char>(c));
    if (ones == 1 && awaited == 0) {
      repaired += '\xC2';
    } else {
      awaited = ones == 1 ? awaited - 1 : std::max(ones - 1, 0);
    }
    repaired += c;
  }
  return repaired;
}

/// Returns the line breaks that yaml-cpp drops from the end of a quoted scalar. The library keeps
/// only one of them, two if they follow an escape, and none if the scalar has no other content.
/// `source` begins with the scalar, or with its anchor or tag.
std::string lost_line_breaks(std::string_view source) {
  while (source.starts_with('&') || source.starts_with('!')) {
    source.remove_prefix(
        std::min(source.find_first_not_of(" \t\n", source.find_first_of(" \t\n")), source.size()));
  }
  if (!source.starts_with('"') && !source.starts_with('\'')) {
    return "";
  }
  const std::string_view escape = source.front() == '"' ? "\\" : "''";
  std::size_t breaks = 0;
  std::size_t handled = 1;  // The first line break only folds the line.
  for (std::size_t i = 1; i < source.size(); ++i) {
    if (source.substr(i).starts_with(escape)) {
      breaks = 0;
      handled = 3;
      ++i;
    } else if (source[i] == source.front()) {
      break;
    } else if (source[i] != ' ' && source[i] != '\t') {
      breaks = source[i] == '\n' ? breaks + 1 : 0;
      handled = breaks == 0 ? 2 : handled;
    }
  }
  std::string lost(std::max(breaks, handled) - handled, '\n');
  return lost;
}

/// Returns the name of a standard tag, such as `int` for `!!int`. Empty for any other tag.
std::string_view standard_type(std::string_view tag) {
  constexpr std::string_view k_standard = "tag:yaml.org,2002:";
  return tag.starts_with(k_standard) ? tag.substr(k_standard.size()) : "";
}

/// Returns the tag as it is written in YAML. Empty if quotes or brackets already imply the tag.
std::string written_tag(const std::string& tag) {
  const std::string type(standard_type(tag));
  if (tag.size() <= 1 || type == "str" || type == "map" || type == "seq") {
    return "";
  }
  if (!type.empty()) {
    return "!!" + type;
  }
  return tag.starts_with('!') ? tag : "!<" + tag + ">";
}

Json read_verbatim_scalar(std::string_view tag, const std::string& text) {
  return tag == "?" && is_typed_without_quotes(text) ? k_plain_mark + text
                                                     : with_escapes_repaired(text);
}

Json read_scalar(const YAML::Mark& mark, std::string_view tag, const std::string& text) {
  const auto type = standard_type(tag);
  if (type == "binary") {
    const auto bytes = decode_base64(text);
    if (!bytes) {
      throw YAML::ParserException(mark, "a binary value is not base64");
    }
    return *bytes;
  }
  if (tag != "?" && type != "int" && type != "float" && type != "bool" && type != "null") {
    return with_escapes_repaired(text);
  }
  if (text.find("\u2028") != std::string::npos || text.find("\u2029") != std::string::npos) {
    throw YAML::ParserException(mark, "it has a Unicode line separator outside quotes");
  }
  auto value = read_plain_scalar(text);
  if (!value) {
    throw YAML::ParserException(mark, "a number must be finite");
  }
  return std::move(*value);
}

enum class Typing { as_go, verbatim };

/// Builds a `Json` from the parser's callbacks. Reports errors by throwing `YAML::ParserException`,
/// which is the only way to stop the parser.
class Builder : public YAML::EventHandler {
 public:
  Builder(std::string_view source, YamlLines* lines, Typing typing)
      : m_source(source), m_lines(lines), m_typing(typing) {}

  Json take_document() { return std::move(m_document); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp reports empty documents forever.
    if (mark.pos == m_document_start) {
      throw YAML::ParserException(mark, "a value cannot start with this character");
    }
    m_document_start = mark.pos;
    m_anchors.clear();
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // yaml-cpp accepts the last line of a map as a key even without ": ", as in `token:abc`.
    if (!m_open.empty() && m_open.back().is_block && m_open.back().key &&
        m_open.back().key_position == mark.pos) {
      throw YAML::ParserException(mark, "a key needs a colon and a space after it");
    }
    add({.mark = mark, .anchor = anchor});
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = m_anchors.find(anchor);
    if (found == m_anchors.end()) {
      throw YAML::ParserException(mark, "an alias refers to a value that contains it");
    }
    Value value = copy_of(found->second, mark);
    check_depth(mark, value.depth);
    add(std::move(value));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& parsed) override {
    const auto source = m_source.substr(std::min<std::size_t>(mark.pos, m_source.size()));
    const std::string text = parsed + (tag == "?" ? "" : lost_line_breaks(source));
    add({.json = m_typing == Typing::verbatim ? read_verbatim_scalar(tag, text)
                                              : read_scalar(mark, tag, text),
         .mark = mark,
         .anchor = anchor,
         .bytes = k_value_bytes + text.size(),
         .is_merge_key = tag == "?" && text == "<<",
         .tag = kept_tag(tag)});
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open({.json = Json::array(), .mark = mark, .anchor = anchor, .depth = 1, .tag = kept_tag(tag)});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(
        {.json = Json::object(), .mark = mark, .anchor = anchor, .depth = 1, .tag = kept_tag(tag)});
    m_open.back().is_block = style == YAML::EmitterStyle::Block;
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Value {
    Json json;
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t bytes = k_value_bytes;
    std::size_t depth = 0;
    bool is_merge_key = false;
    std::string tag;
  };

  /// A map or list that has not ended yet.
  struct Open {
    Value value;
    std::optional<std::string> key;  ///< The map key whose value comes next.
    int key_position = 0;
    bool merges = false;
    bool is_block = false;
  };

  [[nodiscard]] std::string kept_tag(const std::string& tag) const {
    return m_typing == Typing::verbatim ? written_tag(tag) : "";
  }

  void check_depth(const YAML::Mark& mark, std::size_t depth) const {
    if (m_open.size() + depth > k_max_yaml_depth) {
      throw YAML::ParserException(mark, too_deep());
    }
  }

  Value copy_of(const Value& value, const YAML::Mark& mark) {
    m_copied_bytes += value.bytes;
    if (m_copied_bytes > k_max_copied_bytes) {
      throw YAML::ParserException(
          mark, fmt::format("its aliases expand to more than {} MiB", k_max_copied_bytes >> 20U));
    }
    return {.json = value.json, .mark = mark, .bytes = value.bytes, .depth = value.depth};
  }

  void open(Value value) {
    check_depth(value.mark, value.depth);
    m_open.push_back({.value = std::move(value)});
  }

  void close() {
    Value value = std::move(m_open.back().value);
    m_open.pop_back();
    add(std::move(value));
  }

  void add(Value value) {
    if (!value.tag.empty()) {
      Json tagged;
      tagged[k_tag_mark + value.tag] = std::move(value.json);
      value.json = std::move(tagged);
    }
    if (value.anchor != YAML::NullAnchor) {
      m_anchors.insert_or_assign(value.anchor, copy_of(value, value.mark));
    }
    if (m_open.empty()) {
      m_document = std::move(value.json);
      return;
    }
    Open& parent = m_open.back();
    parent.value.bytes += value.bytes;
    parent.value.depth = std::max(parent.value.depth, value.depth + 1);
    if (parent.value.json.is_array()) {
      note_line(value.mark);
      parent.value.json.push_back(std::move(value.json));
    } else if (!parent.key) {
      parent.key = key_of(value);
      parent.key_position = value.mark.pos;
      parent.merges = value.is_merge_key;
      note_line(value.mark);
    } else if (const auto key = *std::exchange(parent.key, std::nullopt); parent.merges) {
      (m_typing == Typing::verbatim ? merge_missing : merge)(parent.value.json, value);
    } else {
      parent.value.json[key] = std::move(value.json);
    }
  }

  static std::string key_of(const Value& key) {
    if (key.json.is_null() || key.json.is_structured()) {
      throw YAML::ParserException(key.mark, "a key must be a string, a number or a boolean");
    }
    return key.json.is_string() ? key.json.text() : to_text(key.json);
  }

  /// Merges as Go does: `<<` overwrites the keys that come before it. If it lists several maps, the
  /// first wins.
  static void merge(Json& map, const Value& source) {
    const Json maps = source.json.is_array() ? source.json : Json::array({source.json});
    for (std::size_t i = maps.size(); i-- > 0;) {
      if (!maps[i].is_object()) {
        throw YAML::ParserException(source.mark, "'<<' takes a map or a list of maps");
      }
      map.update(maps[i]);
    }
  }

  /// Merges as the YAML specification says: the map's own keys win, before or after the `<<`.
  static void merge_missing(Json& map, const Value& source) {
    Json merged = Json::object();
    merge(merged, source);
    for (const auto& [key, value] : merged.items()) {
      if (key.starts_with(k_tag_mark)) {
        throw YAML::ParserException(source.mark, "'<<' cannot take a value that has a tag");
      }
      map.emplace(key, value);
    }
  }

  void note_line(const YAML::Mark& mark) {
    // Without this limit, long keys would cost quadratic memory.
    constexpr std::size_t k_max_path_bytes = 256;
    if (m_lines == nullptr) {
      return;
    }
    std::string path;
    for (const Open& level : m_open) {
      if (path.size() + (level.key ? level.key->size() : 0) > k_max_path_bytes) {
        return;
      }
      path += path.empty() ? "" : ".";
      path += level.key.value_or(std::to_string(level.value.json.size()));
    }
    (*m_lines)[path] = mark.line + 1;
  }

  std::string_view m_source;
  YamlLines* m_lines;
  Typing m_typing;
  std::vector<Open> m_open;
  /// Holds only complete values, so an alias cannot create a cycle.
  std::map<YAML::anchor_t, Value> m_anchors;
  std::size_t m_copied_bytes = 0;
  int m_document_start = -1;
  Json m_document;
};

/// Words an error of the parser or of the `Builder`, without quoting the text.
Error parse_error(std::string_view text, const YAML::Exception& error) {
  // The error's position may be on the end marker that was appended.
  const auto last_line = line_at(text, text.size() - 1);
  const auto line = std::min<std::ptrdiff_t>(error.mark.line + 1, last_line);
  if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR || error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return invalid(line, "a quote is still open");
  }
  // The library's message is cut at its first colon, because the rest quotes the input.
  std::string problem = error.msg.substr(0, error.msg.find(':'));
  if (error.mark.line < last_line) {
    problem += fmt::format(" (column {})", error.mark.column + 1);
  }
  return invalid(line, problem);
}

enum class DocumentScope { first_document, all_documents };

/// Empty documents are left out. If `lines` is not null, it gets one item for each document.
Result<std::vector<Json>> read_documents(std::string_view text, DocumentScope scope,
                                         std::vector<YamlLines>* lines,
                                         Typing typing = Typing::as_go) {
  const DecodedText decoded = decode_text(std::string(text));
  const std::string& utf8 = decoded.utf8;
  if (!decoded.is_valid_text) {
    return fail(invalid(line_at(utf8, utf8.size()), "it is not UTF-8 text"));
  }
  if (const auto checked = check_characters(utf8).and_then([&] { return check_size_limits(utf8); });
      !checked) {
    return fail(checked.error());
  }
  std::vector<Json> documents;
  try {
    std::istringstream stream(with_end_marker(utf8));
    YAML::Parser parser(stream);
    YamlLines current;
    Builder builder(utf8, lines != nullptr ? &current : nullptr, typing);
    while ((scope == DocumentScope::all_documents || documents.empty()) &&
           parser.HandleNextDocument(builder)) {
      if (Json document = builder.take_document(); !document.is_null()) {
        documents.push_back(std::move(document));
        if (lines != nullptr) {
          lines->push_back(std::exchange(current, {}));
        }
      }
    }
  } catch (const YAML::Exception& error) {
    return fail(parse_error(utf8, error));
  }
  return documents;
}

Result<Json> read_first(std::string_view text, std::vector<YamlLines>* lines) {
  auto documents = read_documents(text, DocumentScope::first_document, lines);
  if (!documents) {
    return fail(documents.error());
  }
  return documents->empty() ? Json() : std::move(documents->front());
}

}  // namespace

Result<Json> parse_yaml(std::string_view text) {
  return read_first(text, nullptr);
}

Result<Json> parse_yaml(std::string_view text, YamlLines& lines) {
  std::vector<YamlLines> all;
  auto document = read_first(text, &all);
  lines = all.empty() ? YamlLines() : std::move(all.front());
  return document;
}

Result<std::vector<LocatedDocument>> parse_located_yaml(std::string_view text) {
  std::vector<YamlLines> lines;
  const auto documents = read_documents(text, DocumentScope::all_documents, &lines);
  std::vector<LocatedDocument> located;
  if (documents) {
    for (std::size_t i = 0; i < documents->size(); ++i) {
      located.push_back({(*documents)[i], std::move(lines[i])});
    }
    return located;
  }
  // JSON may escape a character as a surrogate pair, which is not valid YAML.
  const DecodedText decoded = decode_text(std::string(text));
  const auto json = parse_json(decoded.utf8);
  if (!decoded.is_valid_text || !json) {
    return fail(documents.error());
  }
  located.push_back({*json});
  return located;
}

int line_of(const YamlLines& lines, std::string path) {
  while (!path.empty() && !lines.contains(path)) {
    const auto dot = path.rfind('.');
    path.resize(dot == std::string::npos ? 0 : dot);
  }
  if (!path.empty()) {
    return lines.at(path);
  }
  const auto first = std::min_element(
      lines.begin(), lines.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  return first == lines.end() ? 0 : first->second;
}

Result<std::vector<Json>> parse_yaml_documents(std::string_view text) {
  return read_documents(text, DocumentScope::all_documents, nullptr);
}

Result<std::vector<Json>> parse_yaml_verbatim(std::string_view text) {
  return read_documents(text, DocumentScope::all_documents, nullptr, Typing::verbatim);
}

}  // namespace kubeio
