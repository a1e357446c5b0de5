#pragma once

using uint = unsigned int;
using ushort = unsigned short;

namespace std {
using ::abs, ::labs, ::llabs;
}
