// Interning of JSON nodes. The intern table holds one node for each distinct content that is in
// use. A node's children are interned before the node itself, so two nodes are equal when their
// children have the same addresses. A node is removed from the table when its last owner releases
// it. Object keys are always interned.

#include <algorithm>
#include <functional>

#include "kubeio/json/nodes.hpp"

namespace kubeio::json {
namespace {

/// A hash table whose chains are linked through the nodes themselves. The separate entries of a
/// standard set would add half as much memory again.
class InternTable {
 public:
  template <class Test>
  [[nodiscard]] Node* find(std::uint32_t hash, Test test) {
    Node* node = chain(hash);
    while (node != nullptr && (node->hash != hash || !test(*node))) {
      node = node->next_in_bucket;
    }
    return node;
  }

  void add(Node& node) {
    if (++m_size > m_chains.size()) {
      for (Node* next : std::exchange(m_chains, std::vector<Node*>(2 * m_chains.size()))) {
        while (next != nullptr) {
          link(*std::exchange(next, next->next_in_bucket));
        }
      }
    }
    node.is_interned = true;
    link(node);
  }

  void remove(const Node& node) {
    Node** place = &chain(node.hash);
    while (*place != &node) {
      place = &(*place)->next_in_bucket;
    }
    *place = node.next_in_bucket;
    --m_size;
  }

 private:
  Node*& chain(std::uint32_t hash) { return m_chains[hash & (m_chains.size() - 1)]; }
  void link(Node& node) { node.next_in_bucket = std::exchange(chain(node.hash), &node); }

  std::vector<Node*> m_chains = std::vector<Node*>(1024);
  std::size_t m_size = 0;
};

/// The table is never destroyed, because static constants hold interned nodes until the process
/// exits.
InternTable& intern_table() {
  static InternTable& pool = *new InternTable;
  return pool;
}

std::uint32_t hash_of(std::string_view text) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
}

std::uint32_t mixed(std::uint32_t hash, std::uint64_t bits) {
  constexpr std::uint64_t k_golden_ratio = 0x9e3779b97f4a7c15;
  return static_cast<std::uint32_t>(((bits ^ (bits >> 32U)) + hash + 1) * k_golden_ratio >> 32U);
}

std::uint32_t mixed(std::uint32_t hash, const Node* part) {
  return mixed(hash, std::uint64_t{reinterpret_cast<std::uintptr_t>(part)});
}

/// Interns the node's children, and returns the hash of the node's content.
std::uint32_t intern_children(Node& node) {
  if (node.kind == Node::Kind::text) {
    return hash_of(static_cast<Text&>(node).text);
  }
  auto hash = static_cast<std::uint32_t>(node.kind);
  if (node.kind == Node::Kind::list) {
    for (Json& item : static_cast<List&>(node).items) {
      item.intern();
      hash = mixed(hash, JsonAccess::bits(item));
    }
    return hash;
  }
  const auto& map = static_cast<Map&>(node);
  for (std::size_t i = 0; i < map.size(); ++i) {
    map[i].value.intern();
    hash = mixed(mixed(hash, map[i].key.get()), JsonAccess::bits(map[i].value));
  }
  return hash;
}

bool is_identical(const Json& a, const Json& b) {
  return a.type() == b.type() && JsonAccess::bits(a) == JsonAccess::bits(b);
}

bool has_same_children(const Node& a, const Node& b) {
  if (a.kind == Node::Kind::text) {
    return static_cast<const Text&>(a).text == static_cast<const Text&>(b).text;
  }
  if (a.kind == Node::Kind::list) {
    const auto& one = static_cast<const List&>(a).items;
    const auto& other = static_cast<const List&>(b).items;
    return std::equal(one.begin(), one.end(), other.begin(), other.end(), is_identical);
  }
  return members_match(static_cast<const Map&>(a), static_cast<const Map&>(b),
                       [](const Member& one, const Member& other) {
                         return one.key.get() == other.key.get() &&
                                is_identical(one.value, other.value);
                       });
}

}  // namespace

Node* interned(Node* node) {
  if (node->is_interned) {
    return node;
  }
  // Work on an unshared node: another owner may hold a reference to a child that is about to be
  // replaced.
  node = open(node);
  node->is_open = false;
  const std::uint32_t hash = intern_children(*node);
  Node* existing = intern_table().find(hash, [&](const Node& other) {
    return other.kind == node->kind && has_same_children(*node, other);
  });
  if (existing == nullptr) {
    if (node->kind == Node::Kind::map && !static_cast<Map*>(node)->is_compact()) {
      drop(std::exchange(node, copy_of(*node)));
    }
    node->hash = hash;
    intern_table().add(*node);
    return node;
  }
  drop(node);
  return share(existing);
}

Text* interned_text(std::string_view text) {
  const std::uint32_t hash = hash_of(text);
  Node* existing = intern_table().find(hash, [&](const Node& other) {
    return other.kind == Node::Kind::text && static_cast<const Text&>(other).text == text;
  });
  if (existing != nullptr) {
    return static_cast<Text*>(share(existing));
  }
  auto* node = new Text(std::string(text));
  node->hash = hash;
  intern_table().add(*node);
  return node;
}

void remove_from_intern_table(const Node& node) noexcept {
  intern_table().remove(node);
}

}  // namespace kubeio::json
