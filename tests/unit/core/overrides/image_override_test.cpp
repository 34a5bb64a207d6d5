#include <doctest/doctest.h>

#include "core/overrides/overriders.hpp"
#include "tests/unit/kubeio/checks.hpp"

using namespace core;

namespace {

struct ImageParts {
  std::string registry, repository, tag, digest;

  [[nodiscard]] std::string text() const {
    return (registry.empty() ? "" : registry + "/") + repository + (tag.empty() ? "" : ":" + tag) +
           (digest.empty() ? "" : "@" + digest);
  }
};

const std::string k_old_digest = "sha256:" + std::string(64, 'a');
const std::string k_new_digest = "sha512:" + std::string(128, 'b');

struct ImageEdit {
  const char* component;
  const char* verb;
  std::string value;
  void (*expect)(ImageParts&);
};

const ImageEdit k_image_edits[] = {
    {"Registry", "replace", "near.test:1/mirror",
     [](ImageParts& image) { image.registry = "near.test:1/mirror"; }},
    {"Registry", "add", "0.test", [](ImageParts& image) { image.registry += "0.test"; }},
    {"Registry", "remove", "ignored", [](ImageParts& image) { image.registry = ""; }},
    {"Repository", "replace", "a/b", [](ImageParts& image) { image.repository = "a/b"; }},
    {"Repository", "add", "-arm", [](ImageParts& image) { image.repository += "-arm"; }},
    {"Repository", "remove", "", [](ImageParts& image) { image.repository = ""; }},
    {"Tag", "replace", "v9",
     [](ImageParts& image) {
       image = {image.registry, image.repository, "v9"};
     }},
    {"Tag", "replace", k_new_digest,
     [](ImageParts& image) {
       image = {image.registry, image.repository, "", k_new_digest};
     }},
    {"Tag", "replace", "v9@" + k_new_digest,
     [](ImageParts& image) {
       image = {image.registry, image.repository, "v9", k_new_digest};
     }},
    {"Tag", "replace", "v9@short", [](ImageParts& /*image*/) {}},
    {"Tag", "add", "", [](ImageParts& /*image*/) {}},
    {"Tag", "add", "-slim",
     [](ImageParts& image) {
       if (!image.tag.empty()) {
         image = {image.registry, image.repository, image.tag + "-slim"};
       }
     }},
    {"Tag", "remove", "",
     [](ImageParts& image) {
       image = {image.registry, image.repository};
     }},
};

}  // namespace

TEST_CASE("an image overrider changes its component of its image, and nothing else") {
  kubeio::test::Dice dice;
  const auto any_image = [&] {
    return ImageParts{dice.pick({"", "far.invalid", "localhost", "r:5000", "[::1]:5000"}),
                      dice.pick({"web", "shop/web", "a/b.c/d_e"}),
                      dice.pick({"", "2.0", "latest", "5000", "V_1-rc.2"}),
                      dice.below(2) == 0 ? "" : k_old_digest};
  };
  const auto pod = [](const std::vector<ImageParts>& images) {
    const auto container = [&](std::size_t i) {
      return Json{{"name", i}, {"image", images[i].text()}};
    };
    return Json{{"kind", "Pod"},
                {"spec",
                 {{"containers", Json::array({container(0), container(1)})},
                  {"initContainers", Json::array({container(2)})}}}};
  };
  for (int round = 0; round < 100; ++round) {
    for (const ImageEdit& edit : k_image_edits) {
      std::vector<ImageParts> images{any_image(), any_image(), any_image()};
      Json json = pod(images);
      Json overrider = {
          {"component", edit.component}, {"operator", edit.verb}, {"value", edit.value}};
      edit.expect(images[1]);
      if (dice.below(2) == 0) {
        overrider["predicate"]["path"] = "/spec/containers/1/image";
      } else {
        edit.expect(images[0]);
      }
      INFO(kubeio::to_text(json), kubeio::to_text(overrider));
      REQUIRE(apply_overriders(json, {{"imageOverrider", Json::array({overrider})}}));
      REQUIRE(kubeio::to_text(json) == kubeio::to_text(pod(images)));
    }
  }
}
