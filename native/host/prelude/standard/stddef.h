#pragma once

#define offsetof(type, member) __builtin_offsetof(type, member)

namespace std {
using nullptr_t = decltype(nullptr);
}
