#pragma once

#include "../standard/stdint.h"
