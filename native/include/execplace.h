/* The C API of execplace, for other addons and libraries. It is C99, includes nothing, and links to nothing.
 *
 * All functions are in one table, which execplace_get_api gives. JavaScript finds that function's address in
 * `cApi.entry`, from 'execplace/c'. Without JavaScript, dlopen `cApi.library` with RTLD_LAZY and look it up.
 *
 * Any thread may call any function, and has the same current context afterwards. Handles are trusted, as in
 * any FFI.
 *
 * A later version only adds: functions at the end of the table, fields at the end of execplace_task, meanings
 * for the reserved words of execplace_view, status codes and element types. Check `version` before using what
 * came after version 1. The library makes all three structs, and only the size of execplace_view is fixed.
 */
#ifndef EXECPLACE_H
#define EXECPLACE_H

#ifdef __cplusplus
extern "C" {
#endif

#define EXECPLACE_API_VERSION 1

/* CUcontext and CUstream point to these, as do cudaStream_t and its like. */
struct CUctx_st;
struct CUstream_st;

/* The codes mean what those of ExecPlaceError do. Any but 0 is a failure, even one that is not listed. */
typedef int execplace_status;
enum {
  EXECPLACE_SUCCESS = 0,
  EXECPLACE_INVALID_ARGUMENT = 1,
  EXECPLACE_NO_DEVICE = 2,
  EXECPLACE_UNSUPPORTED = 3,
  EXECPLACE_CLOSED = 4,
  EXECPLACE_OUT_OF_MEMORY = 5,
  EXECPLACE_CUDA_ERROR = 6,
  EXECPLACE_DEVICE_FAULT = 7
};

/* One borrow of a context. In JavaScript, ExecPlace.fromContext gives the same place, with the same streams.
 */
typedef struct execplace_place execplace_place;

typedef struct execplace_api {
  /* The library's own, which may be later than the one that was asked for. */
  unsigned version;

  /* Why this thread's latest failed call failed, or "". The text lasts until its next failure or its end. */
  const char* (*last_error)(void);

  /* Borrows a primary, green (converted) or other context. A device of -1 is derived; any other must be the
   * context's. */
  execplace_status (*place_from_context)(struct CUctx_st* context, int device, execplace_place** place);

  /* Ends the borrow, and with the last one waits for the place's streams and destroys them. Only then may the
   * owner destroy the context. A null place is ignored. */
  void (*place_release)(execplace_place* place);

  execplace_status (*place_context)(const execplace_place* place, struct CUctx_st** context);
  execplace_status (*place_device)(const execplace_place* place, int* device);

  /* The next stream of the place's pool, in turn. It is non-blocking, the place owns it, and others may
   * get it too. A higher priority wins. The range starts at 0, and a priority outside it counts as the
   * nearest. */
  execplace_status (*place_pick_stream)(execplace_place* place, int priority, struct CUstream_st** stream);
} execplace_api;

/* Pass EXECPLACE_API_VERSION. Gives null if the library is older than that. */
typedef const execplace_api* (*execplace_get_api_fn)(unsigned version);

/* The values of dtype. A body should refuse one that it does not know. */
enum {
  EXECPLACE_TOKEN = 0,
  EXECPLACE_INT8 = 1,
  EXECPLACE_UINT8 = 2,
  EXECPLACE_INT16 = 3,
  EXECPLACE_UINT16 = 4,
  EXECPLACE_INT32 = 5,
  EXECPLACE_UINT32 = 6,
  EXECPLACE_INT64 = 7,
  EXECPLACE_UINT64 = 8,
  EXECPLACE_FLOAT32 = 9,
  EXECPLACE_FLOAT64 = 10,
  EXECPLACE_FLOAT16 = 11,
  EXECPLACE_BFLOAT16 = 12
};

typedef struct execplace_view {
  void* pointer; /* null for a token, and for empty data */
  long long byte_length;
  int dtype;
  int rank; /* the length of shape and strides; 0 for a scalar or a token */
  const long long* shape;
  const long long* strides; /* in elements */
  long long reserved[4];    /* zero in version 1 */
} execplace_view;

/* It lasts, with all that it points to but user_data, until the body returns. */
typedef struct execplace_task {
  unsigned version;           /* the library's, which says what fields there are */
  struct CUctx_st* context;   /* current during the call; null at the host place */
  struct CUstream_st* stream; /* for all the body's work; null at the host place */
  int device;                 /* -1 at the host place */
  int view_count;
  const execplace_view* views; /* one for each access, in their order */
  void* user_data;
  const void* arguments; /* the bytes given to body.with(), aligned as by malloc */
  long long argument_bytes;
  char* message;              /* where a body that fails may say why, in UTF-8 */
  long long message_capacity; /* in bytes, with the closing NUL, as snprintf takes it */
} execplace_task;

/* A task body: give its address to CBody.from. Anything but 0 fails the task.
 *
 * At a GPU place it runs on the thread that feeds all of the place's streams. So it should enqueue its work
 * and return, and not wait for the GPU. Bodies at different places, or at the host, may run at the same time.
 * In a recording it is called once, on the JavaScript thread, and its stream is being captured.
 */
typedef int (*execplace_body)(const execplace_task* task);

#ifdef __cplusplus
}
#endif

#endif
