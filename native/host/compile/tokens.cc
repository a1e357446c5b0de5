#include "host/compile/tokens.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace execplace::host {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Each of these measures the token with which `text` starts.
size_t wordLength(std::string_view text) {
  const bool isNumber = isDigit(text[0]);
  size_t length = 1;
  while (length < text.size() && (isWordCharacter(text[length]) || (isNumber && text[length] == '\'')))
    ++length;
  return length;
}

size_t quotedLength(std::string_view text) {
  size_t length = 1;
  while (length < text.size() && text[length] != text[0]) length += text[length] == '\\' ? 2 : 1;
  return std::min(length + 1, text.size());
}

size_t rawStringLength(std::string_view text) {
  const size_t start = text.find('"') + 1;
  const std::string closing = std::string(")").append(text.substr(start, text.find('(') - start)) + '"';
  const size_t end = text.find(closing, start);
  return end == text.npos ? text.size() : end + closing.size();
}

bool isRawPrefix(std::string_view word) {
  return word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
}

// Takes the position of the next line from a marker such as `# 12 "kernel.cu" 2`.
bool readLineMarker(std::string_view directive, Token& position) {
  const size_t open = directive.find('"');
  if (open == directive.npos || !directive.starts_with("# ") || !isDigit(directive[2])) return false;
  std::from_chars(directive.data() + 2, directive.data() + open, position.line);
  --position.line;
  position.file = directive.substr(open + 1, directive.rfind('"') - open - 1);
  return true;
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  Token next{Token::Kind::kWord, "", "", 1};
  while (!text.empty()) {
    const char first = text[0];
    size_t length = 1;
    bool isToken = static_cast<unsigned char>(first) > ' ';
    next.kind = Token::Kind::kPunctuation;
    if (first == '#') {
      length = std::min(text.find('\n'), text.size());
      next.kind = Token::Kind::kPragma;
      isToken = !readLineMarker(text.substr(0, length), next);
    } else if (first == '"' || first == '\'') {
      length = quotedLength(text);
      next.kind = Token::Kind::kLiteral;
    } else if (isWordCharacter(first)) {
      length = wordLength(text);
      const bool isRaw = isRawPrefix(text.substr(0, length)) && text.substr(length).starts_with('"');
      if (isRaw) length = rawStringLength(text);
      next.kind = isRaw || isDigit(first) ? Token::Kind::kLiteral : Token::Kind::kWord;
    }
    next.text = text.substr(0, length);
    if (isToken) tokens.push_back(next);
    next.line += static_cast<int>(std::ranges::count(next.text, '\n'));
    text.remove_prefix(length);
  }
  return tokens;
}

}  // namespace execplace::host
