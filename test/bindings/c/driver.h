/* The driver as a C library sees it, from the file that the test names. */
#include <dlfcn.h>

#include "execplace.h"

static void* driver;

#define CU(name, ...) ((int (*)())dlsym(driver, #name))(__VA_ARGS__)
