// One more than `from[at]`, or than `at` if there is no input. A chain of these counts its links.
extern "C" __global__ void advance(unsigned at, const unsigned* from, unsigned* to) {
  *to = (from ? from[at] : at) + 1;
}
