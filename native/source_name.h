// A symbol's name as C++ source spells it.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

namespace execplace {

struct SourceName {
  std::string name;        // with namespaces and template arguments: `ops::scale<float>`
  std::string parameters;  // `(float*, int)`; empty for a variable and for an extern "C" function
};

inline SourceName sourceNameOf(const std::string& symbol) {
  // The demangler would take a plain `f` for the type `float`.
  const std::unique_ptr<char, void (*)(void*)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  if (!demangled) return {symbol, ""};

  std::string text = demangled.get();
  // Only a template's symbol has the return type.
  if (text.starts_with("void ")) text.erase(0, text.find(' ') + 1);
  // NVRTC puts names with internal linkage in a namespace of its own.
  if (text.starts_with("_INTERNAL_") && text.find("::") != text.npos) text.erase(0, text.find("::") + 2);
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  for (size_t at = 0; (at = text.find(kUnnamed, at)) != text.npos;) text.erase(at, kUnnamed.size());
  if (!text.ends_with(')')) return {text, ""};

  size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    if (text[open] == ')') ++depth;
    if (text[open] == '(') --depth;
  }
  return {text.substr(0, open), text.substr(open)};
}

}  // namespace execplace
