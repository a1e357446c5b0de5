// Splits preprocessed C++ into tokens, just finely enough to find keywords and match brackets.
#pragma once

#include <string_view>
#include <vector>

namespace execplace::host {

struct Token {
  enum class Kind { kWord, kLiteral, kPunctuation, kPragma };

  Kind kind;
  std::string_view text;  // punctuation comes one character at a time
  std::string_view file;  // as the line markers have it
  int line;
};

// The tokens point into `text`.
std::vector<Token> tokenize(std::string_view text);

}  // namespace execplace::host
