// A stand-in for a profiler. It prints each NVTX call as a line of JSON: the call, the thread, and a name in
// hex.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#else
enum { NVTX_ETID_CALLBACKS = 1, NVTX_ETID_VERSIONINFO = 3, NVTX_CB_MODULE_CORE = 1, NVTX_VERSION = 3 };
enum { NVTX_CBID_CORE_RangeStartA = 5, NVTX_CBID_CORE_RangeEnd = 7 };
enum { NVTX_CBID_CORE_RangePushA = 9, NVTX_CBID_CORE_RangePop = 11 };
enum { NVTX_CBID_CORE_SIZE = 16, NVTX_CBID_CUDA_SIZE = 9, NVTX_CBID_OPENCL_SIZE = 15 };
enum { NVTX_CBID_CUDART_SIZE = 7, NVTX_CBID_CORE2_SIZE = 16, NVTX_CBID_SYNC_SIZE = 7 };
typedef void (*NvtxFunctionPointer)(void);
typedef NvtxFunctionPointer** NvtxFunctionTable;
typedef const void* (*NvtxGetExportTableFunc_t)(uint32_t);
typedef struct {
  size_t struct_size;
  int (*GetModuleFunctionTable)(unsigned, NvtxFunctionTable*, unsigned*);
} NvtxExportTableCallbacks;
typedef struct {
  size_t struct_size;
  uint32_t version;
  uint32_t reserved0;
  void (*SetInjectionNvtxVersion)(uint32_t);
} NvtxExportTableVersionInfo;
#endif

// Above 2^53, so that a range's id is seen to keep all its bits.
static const uint64_t kFirstRange = (1ull << 63) + 1;
static const char* ranges[64];
static atomic_uint rangeCount;

static void note(const char* call, const char* name) {
  char hex[2048] = "";
  for (size_t i = 0; name[i] && 2 * i + 2 < sizeof hex; i++)
    sprintf(hex + 2 * i, "%02x", (unsigned char)name[i]);
  dprintf(STDOUT_FILENO, "[\"%s\", \"%s\", \"%s\"]\n", call, gettid() == getpid() ? "main" : "lane", hex);
}

static int push(const char* name) {
  note("push", name);
  return 0;
}

static int pop(void) {
  note("pop", "");
  return 0;
}

static uint64_t start(const char* name) {
  const unsigned index = rangeCount++;
  ranges[index] = strdup(name);
  note("start", name);
  return kFirstRange + index;
}

static void end(uint64_t range) { note("end", ranges[range - kFirstRange]); }

static void unused(void) { abort(); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getTable) {
  // NVIDIA's own libraries may ask too.
  Dl_info caller;
  if (!dladdr((void*)getTable, &caller) || !strstr(caller.dli_fname, "execplace.node")) return 0;

  const NvtxExportTableVersionInfo* version = getTable(NVTX_ETID_VERSIONINFO);
  const NvtxExportTableCallbacks* callbacks = getTable(NVTX_ETID_CALLBACKS);
  if (version->struct_size != sizeof *version || version->version != NVTX_VERSION) abort();
  if (callbacks->struct_size != sizeof *callbacks) abort();
  version->SetInjectionNvtxVersion(NVTX_VERSION);
  note("attach", "");

  // As a real tool does, it fills every slot of every module.
  const unsigned sizes[] = {NVTX_CBID_CORE_SIZE,   NVTX_CBID_CUDA_SIZE,  NVTX_CBID_OPENCL_SIZE,
                            NVTX_CBID_CUDART_SIZE, NVTX_CBID_CORE2_SIZE, NVTX_CBID_SYNC_SIZE};
  NvtxFunctionTable table = NULL;
  for (unsigned index = 0; index < sizeof sizes / sizeof *sizes; index++) {
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(index + 1, &table, &size) || size != sizes[index]) abort();
    for (unsigned slot = 1; slot < size; slot++) *table[slot] = unused;
  }

  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, NULL);
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  return getenv("PROFILER_DECLINES") == NULL;
}

// A task's body in C.
int body(const void* task) {
  (void)task;
  note("body", "");
  return 0;
}
