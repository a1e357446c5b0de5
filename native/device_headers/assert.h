#pragma once
// NVRTC defines assert in every program.
