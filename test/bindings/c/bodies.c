/* Another addon: it supplies task bodies, and takes streams. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "driver.h"

void open_driver(const char* path) { driver = dlopen(path, RTLD_NOW); }

/* Fills its first view with the word that is its argument. */
int fill(const execplace_task* task) {
  const execplace_view* view = &task->views[0];
  const unsigned word = *(const unsigned*)task->arguments;
  if (task->stream) return CU(cuMemsetD32Async, view->pointer, word, view->byte_length / 4, task->stream);
  for (int i = 0; i < view->byte_length / 4; i++) ((unsigned*)view->pointer)[i] = word;
  return 0;
}

/* Copies its first view to its second. */
int copy(const execplace_task* task) {
  const execplace_view* views = task->views;
  return CU(cuMemcpyAsync, views[1].pointer, views[0].pointer, views[0].byte_length, task->stream);
}

/* Writes all that it is told to user_data, as JSON. */
int describe(const execplace_task* task) {
  char thread[16], *text = task->user_data;
  struct CUctx_st *current = NULL, *of_stream = NULL;
  pthread_getname_np(pthread_self(), thread, sizeof thread);
  CU(cuCtxGetCurrent, &current);
  context_of(task->stream, &of_stream);
  text += sprintf(text, "[\"%s\", \"%p %p %p\", %d, %lld", thread, (void*)task->context, (void*)current,
                  (void*)of_stream, task->device, task->argument_bytes);
  for (const execplace_view* view = task->views; view < task->views + task->view_count; view++) {
    text += sprintf(text, ", [%d, %d, %lld", view->pointer != NULL, view->dtype, view->byte_length);
    for (int axis = 0; axis < view->rank; axis++)
      text += sprintf(text, ", [%lld, %lld]", view->shape[axis], view->strides[axis]);
    text += sprintf(text, "]");
  }
  sprintf(text, "]");
  return 0;
}

int refuse(const execplace_task* task) {
  snprintf(task->message, task->message_capacity, "the matrix is singular");
  return 7;
}

/* Sets the first word at user_data, and returns once the second is set. */
int linger(const execplace_task* task) {
  volatile int* flags = task->user_data;
  for (flags[0] = 1; !flags[1];) usleep(200);
  return 0;
}

struct CUstream_st* pick(execplace_get_api_fn get_api, struct CUctx_st* context) {
  const execplace_api* api = get_api(EXECPLACE_API_VERSION);
  execplace_place* place = NULL;
  struct CUstream_st* stream = NULL;
  if (api->place_from_context(context, -1, &place) == EXECPLACE_SUCCESS)
    api->place_pick_stream(place, 0, &stream);
  api->place_release(place);
  return stream;
}

/* Sets the first word at user_data, and a little later takes a stream of its own place. Its argument is the
 * entry. */
int pick_late(const execplace_task* task) {
  *(volatile int*)task->user_data = 1;
  usleep(100000);
  return !pick(*(const execplace_get_api_fn*)task->arguments, task->context);
}

/* Names the numbers of the header, for the test to hold against the element types. */
const int* dtypes(void) {
  static const int all[] = {EXECPLACE_INT8,    EXECPLACE_UINT8,   EXECPLACE_INT16,   EXECPLACE_UINT16,
                            EXECPLACE_INT32,   EXECPLACE_UINT32,  EXECPLACE_INT64,   EXECPLACE_UINT64,
                            EXECPLACE_FLOAT32, EXECPLACE_FLOAT64, EXECPLACE_FLOAT16, EXECPLACE_BFLOAT16};
  return all;
}
