#include "host/compile/contents.h"

#include <algorithm>
#include <span>
#include <vector>

#include "host/compile/tokens.h"
#include "source_name.h"

namespace execplace::host {
namespace {

std::string literalOf(const std::string& text) { return '"' + text + '"'; }

std::string entryOf(const std::string& symbol, const std::string& pointer) {
  return "execplace_describe<" + pointer + ">(" + literalOf(symbol) + "),\n";
}

std::string variableOf(const std::string& symbol, const std::string& space, const std::string& name) {
  return "{" + literalOf(symbol) + ", " + literalOf(space) +
         ", execplace_writable(__builtin_addressof(::" + name + ")), sizeof(::" + name + ")},\n";
}

std::string exportOf(const std::string& entries, const std::string& variables) {
  return "constexpr execplace_entry_type execplace_entries[] = {" + entries + "{}};\n" +
         "const execplace_variable_type execplace_variables[] = {" + variables + R"({}};
extern "C" __attribute__((__visibility__("default")))
const execplace_contents_type execplace_contents = execplace_list(execplace_entries, execplace_variables);
)";
}

// The words outside brackets in the declaration that these tokens start, up to its end or a function's body.
// Some are types or parts of an initializer, which does no harm, since only a symbol's name is looked up.
std::vector<std::string> wordsOfDeclaration(std::span<const Token> tokens) {
  std::vector<std::string> words;
  int depth = 0;
  bool isInitialized = false;
  std::string_view previous;
  for (const Token& token : tokens) {
    const std::string_view text = token.text;
    if (depth == 0 && (text == ";" || (text == "{" && previous == ")" && !isInitialized))) break;
    if (text == "(" || text == "[" || text == "{") ++depth;
    if (text == ")" || text == "]" || text == "}") --depth;
    if (depth < 0) break;
    if (depth == 0 && (text == "=" || text == ",")) isInitialized = text == "=";
    if (depth == 0 && !isInitialized && token.kind == Token::Kind::kWord) words.emplace_back(text);
    previous = text;
  }
  return words;
}

// `zero` for `ops::zero<float>`.
std::string identifierOf(const std::string& name) {
  // A member of a class template is no variable of the device.
  if (name.find('<') != name.npos && !name.ends_with('>')) return "";
  const std::string qualified = name.substr(0, name.find('<'));
  return qualified.substr(qualified.rfind(':') + 1);
}

// Nothing calls a kernel, so a static one would be left out. The alignment marks kernels in the assembly:
// unlike a section or a visibility, it holds for templates and static functions too.
constexpr std::string_view kKernelAttributes = "__attribute__((__used__, __aligned__(1024)))";

struct Definition {
  std::string symbol;
  bool isKernel;
  bool isVariable;
};

// From lines such as `.type _Z1kv, @function`, and the alignment before them, which may be a power of two.
std::vector<Definition> definitionsIn(std::string_view assembly) {
  constexpr std::string_view kType = "\t.type\t";
  std::vector<Definition> definitions;
  bool isMarked = false;
  while (!assembly.empty()) {
    const std::string_view line = assembly.substr(0, assembly.find('\n'));
    assembly.remove_prefix(std::min(line.size() + 1, assembly.size()));
    isMarked |= line == "\t.align 1024" || line == "\t.align\t10" || line.starts_with("\t.p2align\t10");
    if (!line.starts_with(kType)) continue;
    const size_t comma = line.find(',');
    const bool isVariable = line.find("object", comma) != line.npos;
    definitions.push_back(
        {std::string(line.substr(kType.size(), comma - kType.size())), isMarked && !isVariable, isVariable});
    isMarked = false;
  }
  return definitions;
}

}  // namespace

std::string contentsOfKernel(const std::string& name) {
  // NVRTC takes a name with or without `&`.
  return "constexpr auto execplace_kernel = &" + name.substr(name.find_first_not_of(" &")) + R"(;
static_assert(execplace_is_kernel<execplace_kernel>, "a kernel is a function that returns void");
)" + exportOf(entryOf(name, "execplace_kernel"), "");
}

ModuleScan::ModuleScan(const std::string& preprocessed) {
  const std::vector<Token> tokens = tokenize(preprocessed);
  size_t copied = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view keyword = tokens[i].text;
    const bool isKernel = keyword == "__global__";
    const bool isDevice = keyword == "__device__";
    if (!isKernel && !isDevice && keyword != "__constant__" && keyword != "__managed__") continue;
    for (const std::string& word : wordsOfDeclaration(std::span(tokens).subspan(i + 1))) {
      if (isDevice) {  // it may accompany either of the others
        spaces_.emplace(word, ".global");
      } else if (!isKernel) {
        spaces_[word] = keyword == "__constant__" ? ".const" : ".global .attribute(.managed)";
      }
    }
    const size_t start = keyword.data() - preprocessed.data();
    source_.append(preprocessed, copied, start - copied);
    source_ += isKernel ? std::string(kKernelAttributes) : std::string(keyword.size(), ' ');
    copied = start + keyword.size();
  }
  source_.append(preprocessed, copied);
}

std::string ModuleScan::contents(const std::string& assembly) const {
  std::string entries;
  std::string variables;
  for (const auto& [symbol, isKernel, isVariable] : definitionsIn(assembly)) {
    const auto [name, parameters] = sourceNameOf(symbol);
    if (isKernel) {
      // The name may be overloaded, and the symbol of an extern "C" kernel does not tell its parameters.
      std::string pointer =
          parameters.empty() ? "execplace_void_overload" : "static_cast<void (*)" + parameters + ">";
      entries += entryOf(symbol, pointer.append("(&::").append(name).append(")"));
    }
    // A function's statics have no name outside it, and nor have the compiler's guards and tables.
    const bool isHidden = symbol.starts_with("_ZZ") || symbol.starts_with("_ZG") ||
                          symbol.starts_with("_ZT") || name.starts_with("execplace::");
    const auto space = spaces_.find(identifierOf(name));
    if (isVariable && !isHidden && space != spaces_.end())
      variables += variableOf(symbol, space->second, name);
  }
  return exportOf(entries, variables);
}

}  // namespace execplace::host
