#pragma once

#include <cstring>
#include <map>
#include <stdexcept>
#include <string>

namespace bench {

// The arguments of the form name=value. bench/isolation/trials.ts says what each means.
class Settings {
 public:
  Settings(int count, char** arguments) {
    for (int i = 1; i < count; ++i) {
      const char* sign = std::strchr(arguments[i], '=');
      if (!sign) throw std::runtime_error(std::string(arguments[i]) + " is not of the form name=value");
      values_[std::string(arguments[i], sign - arguments[i])] = sign + 1;
    }
  }

  const std::string& Text(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw std::runtime_error(name + " is missing");
    return found->second;
  }

  unsigned Number(const std::string& name) const { return std::stoul(Text(name)); }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace bench
