// Included ahead of every source file, so that a build by GCC 12 loads with GCC 11's libstdc++, as on RHEL 9.
#pragma once

#include <version>

// GCC 12 gave condition_variable::wait a new version, which differs only in letting pthread_cancel unwind it.
// Nothing cancels our threads, and every libstdc++ still has the old one.
#if defined(__x86_64__) && defined(__GLIBC__) && _GLIBCXX_RELEASE >= 12
#define EXECPLACE_WAIT "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"
asm(".symver " EXECPLACE_WAIT "," EXECPLACE_WAIT "@GLIBCXX_3.4.11");
#undef EXECPLACE_WAIT
#endif
