#pragma once

#define RAND_MAX 2147483647

using uint = unsigned int;
using ushort = unsigned short;
using ulong = unsigned long;

namespace std {
using ::abs, ::labs, ::llabs;
}
