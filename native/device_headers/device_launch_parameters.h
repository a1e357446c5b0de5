#pragma once
// NVRTC declares threadIdx and its kin in every program.
