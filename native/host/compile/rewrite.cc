#include "host/compile/rewrite.h"

#include <algorithm>
#include <map>
#include <vector>

#include "host/compile/gpu_only.h"
#include "host/compile/tokens.h"

namespace execplace::host {
namespace {

// The characters of a string literal that matter to PTX: no quotes, spacing or semicolons.
std::string squeeze(std::string_view literal) {
  std::string squeezed;
  for (size_t i = 0; i < literal.size(); ++i) {
    if (literal[i] == '\\') {
      ++i;
    } else if (std::string_view("\" \t;").find(literal[i]) == std::string_view::npos) {
      squeezed += literal[i];
    }
  }
  return squeezed;
}

// The prelude's function for a PTX instruction, or null.
const char* registerReader(std::string_view instruction) {
  if (instruction == "mov.u32%0,%%smid" || instruction == "mov.u32%0,%smid") return "smId";
  if (instruction == "mov.u64%0,%%globaltimer" || instruction == "mov.u64%0,%globaltimer")
    return "globalTimer";
  return nullptr;
}

class Rewriter {
 public:
  explicit Rewriter(std::string_view text) : text_(text), tokens_(tokenize(text)) {
    for (size_t i = 0; i < tokens_.size(); ++i) {
      if (at(i) == "__shared__") rewriteShared(i);
      if (at(i) == "asm" || at(i) == "__asm" || at(i) == "__asm__") rewriteAssembly(i);
      // The pragma is dropped: its argument may be a macro, which the preprocessor leaves unexpanded there,
      // and which is no longer defined afterwards.
      if (at(i).starts_with("#pragma unroll")) replacements_[i] = "";
    }
  }

  std::string result() const {
    std::string result;
    size_t copied = 0;
    for (const auto& [index, replacement] : replacements_) {
      const std::string_view old = at(index);
      const size_t start = old.data() - text_.data();
      result.append(text_.substr(copied, start - copied)).append(replacement);
      // Padding keeps the log's columns right.
      result.append(old.size() - std::min(old.size(), replacement.size()), ' ');
      copied = start + old.size();
    }
    return result.append(text_.substr(copied));
  }

 private:
  std::string_view at(size_t index) const { return index < tokens_.size() ? tokens_[index].text : ""; }

  // The parenthesis that closes the one at `open`, or the end.
  size_t closing(size_t open) const {
    int depth = 0;
    for (size_t i = open; i < tokens_.size(); ++i) {
      if (at(i) == "(") ++depth;
      if (at(i) == ")" && --depth == 0) return i;
    }
    return tokens_.size();
  }

  void erase(size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) replacements_[i] = "";
  }

  // `extern __shared__ T name[];` becomes `static thread_local T (&name)[] = DynamicShared();`.
  void rewriteShared(size_t keyword) {
    replacements_[keyword] = "thread_local";
    size_t first = keyword;
    while (first > 0 && at(first - 1) != ";" && at(first - 1) != "{" && at(first - 1) != "}") --first;
    bool isExtern = false;
    bool inDeclarator = false;
    for (size_t i = first; i < tokens_.size(); ++i) {
      if (at(i) == "extern") {
        isExtern = true;
        replacements_[i] = "static";
      } else if (isExtern && tokens_[i].kind == Token::Kind::kWord && at(i + 1) == "[" && at(i + 2) != "[") {
        inDeclarator = true;
        replacements_[i] = "(&" + std::string(at(i)) + ")";
      } else if (inDeclarator && (at(i) == "," || at(i) == ";")) {
        inDeclarator = false;
        replacements_[i] = " = ::execplace::image::DynamicShared()" + std::string(at(i));
      }
      if (at(i) == ";") break;
    }
  }

  // `asm("mov.u32 %0, %%smid;" : "=r"(x))` becomes `(x) = smId()`.
  void rewriteAssembly(size_t keyword) {
    size_t open = keyword + 1;
    while (at(open) == "volatile" || at(open) == "__volatile__" || at(open) == "__volatile") ++open;
    std::string written;
    std::string instruction;
    size_t colon = open + 1;
    for (; at(colon).starts_with('"'); ++colon) {
      written += at(colon);
      instruction += squeeze(at(colon));
    }
    const char* reader = registerReader(instruction);
    if (!reader || at(colon) != ":" || !at(colon + 1).starts_with("\"=") || at(colon + 2) != "(") {
      refuseGpuOnly("inline assembly " + written, tokens_[keyword]);
    }
    const size_t end = closing(open);
    // An unclosed statement is left for the compiler to report.
    if (end == tokens_.size()) return;
    erase(keyword, colon + 2);
    erase(closing(colon + 2) + 1, end);
    replacements_[end] = std::string(" = ::execplace::image::") + reader + "()";
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::map<size_t, std::string> replacements_;  // by token
};

}  // namespace

std::string rewrite(std::string_view preprocessed) { return Rewriter(preprocessed).result(); }

}  // namespace execplace::host
