/* What execplace.h has promised, on 64-bit Linux. Lines may be added here, but never changed or removed. */
#include <stddef.h>

#include "execplace.h"

#define VALUE(name, value) _Static_assert(EXECPLACE_##name == (value), #name)
#define IS(expression, ...) __builtin_types_compatible_p(__typeof__(expression), __VA_ARGS__)
#define FIELD(owner, name, offset, ...) \
  _Static_assert(offsetof(owner, name) == (offset) && IS(((owner*)0)->name, __VA_ARGS__), #name)

VALUE(SUCCESS, 0);
VALUE(INVALID_ARGUMENT, 1);
VALUE(NO_DEVICE, 2);
VALUE(UNSUPPORTED, 3);
VALUE(CLOSED, 4);
VALUE(OUT_OF_MEMORY, 5);
VALUE(CUDA_ERROR, 6);
VALUE(DEVICE_FAULT, 7);

VALUE(TOKEN, 0);
VALUE(INT8, 1);
VALUE(UINT8, 2);
VALUE(INT16, 3);
VALUE(UINT16, 4);
VALUE(INT32, 5);
VALUE(UINT32, 6);
VALUE(INT64, 7);
VALUE(UINT64, 8);
VALUE(FLOAT32, 9);
VALUE(FLOAT64, 10);
VALUE(FLOAT16, 11);
VALUE(BFLOAT16, 12);

FIELD(execplace_api, version, 0, unsigned);
FIELD(execplace_api, last_error, 8, const char* (*)(void));
FIELD(execplace_api, place_from_context, 16, int (*)(struct CUctx_st*, int, execplace_place**));
FIELD(execplace_api, place_release, 24, void (*)(execplace_place*));
FIELD(execplace_api, place_context, 32, int (*)(const execplace_place*, struct CUctx_st**));
FIELD(execplace_api, place_device, 40, int (*)(const execplace_place*, int*));
FIELD(execplace_api, place_pick_stream, 48, int (*)(execplace_place*, int, struct CUstream_st**));

FIELD(execplace_view, pointer, 0, void*);
FIELD(execplace_view, byte_length, 8, long long);
FIELD(execplace_view, dtype, 16, int);
FIELD(execplace_view, rank, 20, int);
FIELD(execplace_view, shape, 24, const long long*);
FIELD(execplace_view, strides, 32, const long long*);
_Static_assert(sizeof(execplace_view) == 72, "bodies index an array of views");

FIELD(execplace_task, version, 0, unsigned);
FIELD(execplace_task, context, 8, struct CUctx_st*);
FIELD(execplace_task, stream, 16, struct CUstream_st*);
FIELD(execplace_task, device, 24, int);
FIELD(execplace_task, view_count, 28, int);
FIELD(execplace_task, views, 32, const execplace_view*);
FIELD(execplace_task, user_data, 40, void*);
FIELD(execplace_task, arguments, 48, const void*);
FIELD(execplace_task, argument_bytes, 56, long long);
FIELD(execplace_task, message, 64, char*);
FIELD(execplace_task, message_capacity, 72, long long);

_Static_assert(IS((execplace_get_api_fn)0, const execplace_api* (*)(unsigned)), "execplace_get_api_fn");
_Static_assert(IS((execplace_body)0, int (*)(const execplace_task*)), "execplace_body");
