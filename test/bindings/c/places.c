/* A program with no Node.js in it. Its arguments are the addon and the driver. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static const execplace_api* api;

static void fail(int line, const char* condition) {
  fprintf(stderr, "line %d: %s (%s)\n", line, condition, api ? api->last_error() : dlerror());
  exit(1);
}

static void use(struct CUctx_st* context, int device) {
  execplace_place *place = NULL, *again = NULL;
  struct CUctx_st* found = NULL;
  struct CUstream_st *streams[5], *urgent = NULL;
  int ordinal = -1, priority = 0;

  CHECK(api->place_from_context(context, device + 1, &place) == EXECPLACE_INVALID_ARGUMENT && !place);
  CHECK(strstr(api->last_error(), "where the context is"));
  CHECK(api->place_from_context(context, -1, &place) == EXECPLACE_SUCCESS);
  CHECK(api->place_from_context(context, device, &again) == EXECPLACE_SUCCESS);
  CHECK(api->place_context(place, &found) == EXECPLACE_SUCCESS && found == context);
  CHECK(api->place_device(place, &ordinal) == EXECPLACE_SUCCESS && ordinal == device);

  /* Both borrows draw on one pool of four. */
  for (int i = 0; i < 5; i++) {
    CHECK(api->place_pick_stream(i % 2 ? again : place, 0, &streams[i]) == EXECPLACE_SUCCESS);
    CHECK(context_of(streams[i], &found) == 0 && found == context);
  }
  CHECK(streams[0] != streams[1] && streams[4] == streams[0]);
  CHECK(api->place_pick_stream(place, 1, &urgent) == EXECPLACE_SUCCESS);
  CHECK(api->place_pick_stream(place, 0, NULL) == EXECPLACE_INVALID_ARGUMENT);
  CHECK(CU(cuCtxGetCurrent, &found) == 0 && !found);

  api->place_release(place);
  CHECK(CU(cuCtxPushCurrent_v2, context) == 0);
  CHECK(CU(cuStreamGetPriority, urgent, &priority) == 0 && priority == -1);
  CHECK(CU(cuCtxPopCurrent_v2, &found) == 0);
  api->place_release(again);
}

static void use_green(void) {
  unsigned long long whole[18] = {0}, part[18] = {0};
  unsigned groups = 1;
  void *descriptor = NULL, *green = NULL;
  struct CUctx_st* context = NULL;
  CHECK(CU(cuDeviceGetDevResource, 0, whole, 1) == 0);
  CHECK(CU(cuDevSmResourceSplitByCount, part, &groups, whole, NULL, 0, 8) == 0);
  CHECK(CU(cuDevResourceGenerateDesc, &descriptor, part, 1) == 0);
  CHECK(CU(cuGreenCtxCreate, &green, descriptor, 0, 1) == 0);
  CHECK(CU(cuCtxFromGreenCtx, &context, green) == 0);
  use(context, 0);
  CHECK(CU(cuGreenCtxDestroy, green) == 0);
}

int main(int count, char** arguments) {
  execplace_place* place = NULL;
  struct CUctx_st* context = NULL;
  int devices = 0;

  CHECK(count == 3);
  void* library = dlopen(arguments[1], RTLD_LAZY);
  CHECK(library);
  const execplace_get_api_fn get_api = (execplace_get_api_fn)dlsym(library, "execplace_get_api");
  CHECK(get_api && !get_api(0) && !get_api(EXECPLACE_API_VERSION + 1));
  api = get_api(EXECPLACE_API_VERSION);
  CHECK(api && api->version == EXECPLACE_API_VERSION);

  CHECK(api->place_from_context(NULL, -1, &place) == EXECPLACE_INVALID_ARGUMENT);
  CHECK(strcmp(api->last_error(), "context must not be null") == 0);
  CHECK(api->place_from_context((struct CUctx_st*)16, -1, &place) == EXECPLACE_INVALID_ARGUMENT);
  CHECK(api->place_context(NULL, &context) == EXECPLACE_INVALID_ARGUMENT);
  api->place_release(NULL);

  driver = dlopen(arguments[2], RTLD_NOW);
  CHECK(driver && CU(cuInit, 0) == 0 && CU(cuDeviceGetCount, &devices) == 0);
  CHECK(CU(cuCtxCreate_v2, &context, 0, devices - 1) == 0 && CU(cuCtxPopCurrent_v2, &context) == 0);
  CHECK(api->place_from_context(context, -1, NULL) == EXECPLACE_INVALID_ARGUMENT);
  use(context, devices - 1);
  /* The simulator refuses this if a stream is left. */
  CHECK(CU(cuCtxDestroy_v2, context) == 0);
  CHECK(api->place_from_context(context, -1, &place) == EXECPLACE_INVALID_ARGUMENT);

  CHECK(CU(cuDevicePrimaryCtxRetain, &context, 0) == 0);
  use(context, 0);
  use_green();
  puts("ok");
  return 0;
}
