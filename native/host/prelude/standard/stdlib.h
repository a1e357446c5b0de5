#pragma once

namespace std {
using ::abs, ::labs, ::llabs;
}
