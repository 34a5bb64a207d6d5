#include "core/removal/references.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/removal/jobs.hpp"
#include "core/removal/manifest_references.hpp"
#include "core/removal/operators.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

std::vector<std::string> member_and_namespace(const Object& work) {
  const auto manifest = first_manifest(work);
  if (!manifest) {
    return {};
  }
  std::vector<std::string> keys{work.ns() + " " + manifest->ns(), work.ns() + " *"};
  // A Gateway API route also belongs to the namespaces of its Services.
  for (const Json* rule : items_at(manifest->json(), "spec.rules")) {
    for (const Json* backend : items_at(*rule, "backendRefs")) {
      const std::string& ns = text_at(*backend, "namespace");
      if (!ns.empty() && !kubeio::contains(keys, work.ns() + " " + ns)) {
        keys.push_back(work.ns() + " " + ns);
      }
    }
  }
  return keys;
}

const Index k_works_by_member_and_namespace{"works by member and namespace", member_and_namespace};

std::string policy_of(const Object& manifest) {
  return manifest.label(k_policy_id_label) + manifest.label(k_cluster_policy_id_label);
}

bool configures_namespace(const Object& manifest) {
  static const std::set<std::string> k_kinds = {"LimitRange", "ResourceQuota", "Role",
                                                "RoleBinding"};
  return k_kinds.contains(manifest.text("kind"));
}

/// Fills in each copy's `holders` from what the manifests name and select.
class Linker {
 public:
  Linker(References& references, std::vector<ManifestReferences> found)
      : m_copies(references.copies), m_found(std::move(found)) {
    for (std::size_t i = 0; i < m_copies.size(); ++i) {
      const Object& manifest = m_copies[i].manifest;
      m_by_name[{manifest.text("kind"), manifest.ns(), manifest.name()}].push_back(i);
      m_by_namespace[manifest.ns()].push_back(i);
      if (manifest.text("kind") == kinds::k_crd.kind) {
        m_definitions[{manifest.text("spec.group"), manifest.text("spec.names.kind")}] = i;
      }
      if (!has_finished_job(m_copies[i].work)) {
        m_active.push_back(i);
      }
    }
  }

  void link() {
    for (const std::size_t i : m_active) {
      link_names(i);
      link_selectors(i);
    }
    std::vector<bool> is_explained;
    for (const PropagatedCopy& copy : m_copies) {
      is_explained.push_back(!copy.holders.empty());
    }
    for (const std::size_t i : m_active) {
      link_unnamed(i, is_explained);
    }
  }

 private:
  void add_holder(std::size_t holder, std::size_t held, Relation relation) {
    if (holder != held && !has_finished_job(m_copies[holder].work)) {
      m_copies[held].holders.push_back({holder, relation});
    }
  }

  void link_frontend(std::size_t front, std::size_t back) {
    if (!has_finished_job(m_copies[back].work)) {
      add_holder(front, back, Relation::fronts);
      add_holder(back, front, Relation::backs);
    }
  }

  void link_names(std::size_t i) {
    const Object& manifest = m_copies[i].manifest;
    for (const NamedObject& name : m_found[i].uses) {
      for (const std::size_t other : m_by_name[name]) {
        add_holder(i, other, Relation::uses);
      }
    }
    for (const NamedObject& name : m_found[i].used_by) {
      for (const std::size_t other : m_by_name[name]) {
        add_holder(other, i, Relation::uses);
      }
    }
    for (const NamedObject& name : m_found[i].fronts) {
      for (const std::size_t other : m_by_name[name]) {
        link_frontend(i, other);
      }
    }
    for (const std::size_t other : m_by_name[{kinds::k_namespace.kind, "", manifest.ns()}]) {
      add_holder(i, other, Relation::uses);
    }
    const auto definition = m_definitions.find(
        {ResourceType{manifest.text("apiVersion")}.group(), manifest.text("kind")});
    if (definition != m_definitions.end()) {
      add_holder(i, definition->second, Relation::uses);
    }
  }

  void link_selectors(std::size_t i) {
    const ManifestReferences& found = m_found[i];
    if (!found.pod_selector && found.uses_selected.empty()) {
      return;
    }
    for (const std::size_t other : m_by_namespace[m_copies[i].manifest.ns()]) {
      const Object& manifest = m_copies[other].manifest;
      const Json& pod_labels = m_found[other].pod_labels;
      if (found.pod_selector && m_copies[other].is_workload() &&
          found.pod_selector->matches(pod_labels)) {
        // A NetworkPolicy does not need the Pods that it selects, so only the workload needs the
        // NetworkPolicy.
        if (m_copies[i].tier == Tier::front) {
          link_frontend(i, other);
        } else {
          add_holder(other, i, Relation::uses);
        }
      }
      for (const auto& [kind, selector] : found.uses_selected) {
        if (kind == manifest.text("kind") && selector.matches(manifest.meta().labels)) {
          add_holder(i, other, Relation::uses);
        }
      }
    }
  }

  /// Links a workload to the objects that it may need without naming them. A workload whose
  /// dependencies are known is not assumed to use an object that something else refers to.
  void link_unnamed(std::size_t i, const std::vector<bool>& is_explained) {
    const PropagatedCopy& copy = m_copies[i];
    if (!copy.is_workload()) {
      return;
    }
    const std::string policy = policy_of(copy.manifest);
    for (const std::string& ns : std::set<std::string>{copy.manifest.ns(), ""}) {
      for (const std::size_t j : m_by_namespace[ns]) {
        const PropagatedCopy& other = m_copies[j];
        const bool is_unclaimed =
            !is_explained[j] || (m_found[i].is_incomplete && other.tier == Tier::configuration);
        if (other.is_workload() || other.tier == Tier::container) {
          continue;
        }
        if (is_unclaimed && !policy.empty() && policy == policy_of(other.manifest)) {
          add_holder(i, j, Relation::may_use);
        } else if (other.tier == Tier::cluster_wide || configures_namespace(other.manifest)) {
          add_holder(i, j, Relation::relies_on);
        }
      }
    }
    for (const std::size_t j : copy.tier == Tier::daemon ? m_active : std::vector<std::size_t>()) {
      if (m_copies[j].tier == Tier::workload) {
        add_holder(j, i, Relation::relies_on);
      }
    }
  }

  std::vector<PropagatedCopy>& m_copies;
  std::vector<ManifestReferences> m_found;
  std::vector<std::size_t> m_active;  ///< Every copy except finished Jobs.
  std::map<NamedObject, std::vector<std::size_t>> m_by_name;
  std::map<std::string, std::vector<std::size_t>> m_by_namespace;
  std::map<std::pair<std::string, std::string>, std::size_t> m_definitions;  ///< By group and kind.
};

Required<References> read_references_on(View& view, const std::string& key) {
  const auto works =
      view.lookup(k_control_plane, {kinds::k_work}, k_works_by_member_and_namespace, key);
  return works.is_unknown() ? works.unknown() : read_references(view, *works);
}

}  // namespace

std::optional<std::size_t> References::find(const std::string& work_name) const {
  const auto found = by_name.find(work_name);
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> References::find_by_binding(const std::string& ns,
                                                       const std::string& name) const {
  return find(ns + "/" + name);
}

Required<References> read_references(View& view, const Objects& works) {
  References references;
  std::vector<ManifestReferences> found;
  for (const Object& work : works) {
    const auto manifest = first_manifest(work);
    if (!manifest) {
      continue;
    }
    const auto own = read_manifest_references(view, *manifest);
    if (own.is_unknown()) {
      return own.unknown();
    }
    // While a Work is being recreated, a temporary Work has its manifest.
    references.by_name[original_work_name(work)] = references.copies.size();
    if (const auto binding = binding_named_by(work); binding && !has_finished_job(work)) {
      references.by_name[binding->ns + "/" + binding->name] = references.copies.size();
    }
    references.copies.push_back({work, *manifest, own->tier});
    found.push_back(*own);
  }
  Linker(references, std::move(found)).link();
  link_operators(references);
  return references;
}

std::shared_ptr<const Required<References>> references_on(View& view, const std::string& cluster,
                                                          const std::string& ns) {
  return view.derived<read_references_on>(execution_namespace(cluster) + " " +
                                          (ns.empty() ? "*" : ns));
}

}  // namespace core::removal
