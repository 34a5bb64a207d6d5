#include "kubeio/json/nodes.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace kubeio::json {

void Map::destroy(Map* map) noexcept {
  for (std::size_t i = 0; map->m_order && i < map->size(); ++i) {
    if (!map->is_inline(&(*map)[i])) {
      delete &(*map)[i];
    }
  }
  std::destroy_n(map->inline_members(), map->m_inline_count);
  map->~Map();
  ::operator delete(map);
}

bool Map::is_inline(const Member* member) const {
  const std::less<const Member*> is_before;
  return !is_before(member, inline_members()) &&
         is_before(member, inline_members() + m_inline_count);
}

std::size_t Map::lower_bound_of(std::string_view key) const {
  std::size_t first = 0;
  for (std::size_t last = size(); first < last;) {
    const std::size_t middle = (first + last) / 2;
    if ((*this)[middle].key->text < key) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

std::size_t Map::find(std::string_view key) const {
  const std::size_t count = size();
  if (constexpr std::size_t k_few = 32; count > k_few) {
    const std::size_t place = lower_bound_of(key);
    return place < count && (*this)[place].key->text == key ? place : count;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& name = (*this)[i].key->text;
    if (name.size() == key.size() && (key.empty() || name.back() == key.back()) && name == key) {
      return i;
    }
  }
  return count;
}

std::vector<Member*>& Map::order() {
  if (!m_order) {
    constexpr std::size_t k_room = 6;
    m_order = std::make_unique<std::vector<Member*>>();
    m_order->reserve(m_inline_count + k_room);
    for (std::size_t i = 0; i < m_inline_count; ++i) {
      m_order->push_back(inline_members() + i);
    }
  }
  return *m_order;
}

Member& Map::insert(std::string_view key) {
  const auto place = static_cast<std::ptrdiff_t>(lower_bound_of(key));
  auto& members = order();
  return **members.insert(members.begin() + place, new Member{NodePtr(interned_text(key))});
}

void Map::erase(std::size_t index) {
  auto& members = order();
  Member* member = members[index];
  members.erase(members.begin() + static_cast<std::ptrdiff_t>(index));
  if (is_inline(member)) {
    member->value = nullptr;
  } else {
    delete member;
  }
}

Node* copy_of(const Node& node) {
  if (node.kind == Node::Kind::text) {
    return new Text(static_cast<const Text&>(node));
  }
  if (node.kind == Node::Kind::list) {
    return new List(static_cast<const List&>(node));
  }
  const auto& map = static_cast<const Map&>(node);
  return Map::make(map.size(), [&](std::size_t i) { return map[i]; });
}

Node* share(Node* node) {
  constexpr std::uint32_t k_most_owners = (1U << 28U) - 1;
  if (node->is_open || node->owners == k_most_owners) {
    return copy_of(*node);
  }
  ++node->owners;
  return node;
}

void drop(Node* node) noexcept {
  --node->owners;
  if (node->owners != 0) {
    return;
  }
  if (node->is_interned) {
    remove_from_intern_table(*node);
  }
  if (node->kind == Node::Kind::text) {
    delete static_cast<Text*>(node);
  } else if (node->kind == Node::Kind::list) {
    delete static_cast<List*>(node);
  } else {
    Map::destroy(static_cast<Map*>(node));
  }
}

Node* open(Node* node) {
  if (node->owners > 1) {
    Node* copy = copy_of(*node);
    --node->owners;
    node = copy;
  } else if (node->is_interned) {
    remove_from_intern_table(*node);
    node->is_interned = false;
  }
  node->is_open = true;
  return node;
}

std::uint64_t JsonAccess::bits(const Json& json) {
  if (json.has_node()) {
    return reinterpret_cast<std::uintptr_t>(json.m_data.node);
  }
  return json.is_null() ? 0 : std::bit_cast<std::uint64_t>(json.m_data);
}

Json JsonAccess::from_node(Json::Type type, Node* node) {
  Json json;
  json.m_type = type;
  json.m_data.node = node;
  return json;
}

Json JsonAccess::object_of(std::span<Member> members) {
  const auto is_before = [](const Member& a, const Member& b) { return a.key->text < b.key->text; };
  if (std::adjacent_find(members.begin(), members.end(), std::not_fn(is_before)) != members.end()) {
    // Most objects are small, and get an insertion sort, which unlike `stable_sort` allocates no
    // memory.
    if (constexpr std::size_t k_few = 32; members.size() > k_few) {
      std::stable_sort(members.begin(), members.end(), is_before);
    }
    for (auto next = members.begin(); next != members.end(); ++next) {
      std::rotate(std::upper_bound(members.begin(), next, *next, is_before), next, next + 1);
    }
    const auto is_same = [](const Member& a, const Member& b) {
      return a.key->text == b.key->text;
    };
    members = {std::unique(members.rbegin(), members.rend(), is_same).base(), members.end()};
  }
  return from_node(Json::Type::object,
                   Map::make(members.size(), [&](std::size_t i) { return std::move(members[i]); }));
}

}  // namespace kubeio::json
