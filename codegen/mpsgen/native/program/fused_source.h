// Metal source for a chain, put together from its steps' own formulas.

#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "program/chain.h"

namespace program {

// A formula names its types through macros, so each step defines them anew.
inline std::string RedefineMacros(const LaunchArgs& launch) {
  std::string text =
      "#undef FLOAT_DOMAIN\n#undef INTEGER_DOMAIN\n#undef BOOL_DOMAIN\n";
  for (const auto& [name, value] : ShaderMacros(launch))
    text += "#undef " + name + "\n#define " + name + " " + value + "\n";
  return text;
}

inline std::string Numbered(const char* name, size_t number) {
  return name + std::to_string(number);
}

// "float v0, half v1, ".
inline std::string InputList(const Chain& chain, const LaunchArgs& launch) {
  std::string text;
  for (size_t i = 0; i < chain.inputs().size(); ++i)
    text += ShaderType(launch, chain.dtype_of(i)) + Numbered(" v", i) + ", ";
  return text;
}

// A step's attribute if it is 0 or 1, as a flag is. Otherwise -1.
inline int FlagValue(const Stage& stage, size_t index) {
  for (int flag : {0, 1}) {
    std::vector<char> bytes;
    AppendAttribute(flag, stage.dtype(), &bytes);
    const auto first = stage.attributes().begin() + index * bytes.size();
    if (std::equal(bytes.begin(), bytes.end(), first)) return flag;
  }
  return -1;
}

inline size_t AttributeCount(const Stage& stage) {
  return stage.attributes().size() / BytesOf(stage.number());
}

// The step's formula, with the value of each flag written in. Without those
// branches, the compiler shares a channel's arithmetic among its elements.
inline std::string WithConstantFlags(const Chain::Link& link) {
  std::string text = link.formula.shader;
  // The struct has a field for each attribute, in order.
  size_t end = text.find("struct Attributes {");
  for (size_t i = 0; i < AttributeCount(*link.stage); ++i) {
    end = text.find(';', end + 1);
    const size_t start = text.rfind(' ', end) + 1;
    const int flag = FlagValue(*link.stage, i);
    if (flag < 0) continue;
    const std::string field = "attrs." + text.substr(start, end - start);
    for (size_t at; (at = text.find(field + " != 0")) != text.npos;)
      text.replace(at, field.size(), Numbered("NUMBER(", flag) + ")");
  }
  return text;
}

// Chains with one key have the same source.
inline Extents SourceKey(const Chain& chain) {
  Extents key = chain.Key();
  for (const Chain::Link& link : chain.links()) {
    for (size_t i = 0; i < AttributeCount(*link.stage); ++i)
      key.push_back(FlagValue(*link.stage, i));
  }
  return key;
}

// Defines `Results evaluate_chain(inputs..., ChainAttributes)`, for a shader
// that is compiled for `launch`.
inline std::string ChainSource(const Chain& chain, const LaunchArgs& launch) {
  const auto type_of = [&](size_t value) -> std::string {
    return ShaderType(launch, chain.dtype_of(value));
  };
  std::string text;
  std::string body;
  size_t count = 0;
  for (const Chain::Link& link : chain.links()) {
    const std::string step = Numbered("step", count++);
    const bool has_attributes = !link.stage->attributes().empty();
    text += RedefineMacros(chain.SignatureOf(link, launch.kernel)) +
            "namespace " + step + " {\n" +
            (has_attributes ? "" : "struct Attributes { char none; };\n") +
            WithConstantFlags(link) + "}\n";
    std::string arguments;
    for (size_t value : link.arguments)
      arguments += Numbered("v", value) + ", ";
    arguments += "*reinterpret_cast<constant " + step + "::Attributes*>(" +
                 Numbered("attrs.values + ", link.first_attribute) + ")";
    // Each result is rounded to its dtype, as if it had gone through memory.
    for (size_t i = 0; i < link.stage->outputs().size(); ++i) {
      const size_t value = link.first_result + i;
      body += "  const " + type_of(value) + Numbered(" v", value) + " = " +
              type_of(value) + "(" + step + Numbered("::evaluate", i) + "(" +
              arguments + "));\n";
    }
  }
  // A step without attributes points at the spare one at the end.
  const size_t attributes =
      chain.attributes().size() / BytesOf(chain.attribute_type()) + 1;
  text += RedefineMacros(launch) + "struct ChainAttributes { " +
          ShaderType(launch, chain.attribute_type()) +
          Numbered(" values[", attributes) + "]; };\nstruct Results {\n";
  body += "  return Results{";
  count = 0;
  for (size_t value : chain.output_values()) {
    text += "  " + type_of(value) + Numbered(" of", count++) + ";\n";
    body += Numbered("v", value) + ", ";
  }
  return text + "};\nstatic Results evaluate_chain(" +
         InputList(chain, launch) + "constant ChainAttributes& attrs) {\n" +
         body + "};\n}\n";
}

// The bytes of ChainAttributes.
inline std::vector<char> ChainAttributes(const Chain& chain) {
  std::vector<char> bytes = chain.attributes();
  bytes.resize(bytes.size() + BytesOf(chain.attribute_type()));
  return bytes;
}

struct FusedSource {
  std::string text;
  // It stands for the text in the shader cache. Unlike a chain's key, it is the
  // same in each process, so Metal's own cache finds the shader too.
  int64_t hash;
};

inline std::shared_ptr<const FusedSource> CachedSource(
    const Extents& key, const std::function<std::string()>& write) {
  using Cache = LruCache<std::shared_ptr<const FusedSource>>;
  static auto& mutex = *new std::mutex;
  static auto& cache = *new Cache(ShaderCache::kCapacity);
  const std::lock_guard<std::mutex> lock(mutex);
  if (const auto* found = cache.Find(key)) return *found;
  const std::string text = write();
  const int64_t hash = std::hash<std::string>()(text);
  return *cache.Insert(key,
                       std::make_shared<FusedSource>(FusedSource{text, hash}));
}

// A chain may use bfloat only in registers, where no operand shows it. The
// launch's dtype then asks for the version of Metal that has the type.
inline bool UsesBFloat16(const Chain& chain) {
  for (const Chain::Link& link : chain.links()) {
    if (link.stage->dtype() == DataType::BFLOAT16) return true;
  }
  return false;
}

}  // namespace program
