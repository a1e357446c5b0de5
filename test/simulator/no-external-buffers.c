/* For LD_AUDIT: makes Node.js refuse external buffers, as Electron does. LD_PRELOAD cannot replace a function
 * of the executable itself. */
#define _GNU_SOURCE
#include <link.h>
#include <string.h>

static int refuse(void) { return 22; /* napi_no_external_buffers_allowed */ }

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map* object, Lmid_t list, uintptr_t* cookie) {
  return strstr(object->l_name, "execplace.node") ? LA_FLG_BINDFROM : LA_FLG_BINDTO;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned index, uintptr_t* user, uintptr_t* definer,
                       unsigned* flags, const char* name) {
  const int isExternal =
      !strcmp(name, "napi_create_external_arraybuffer") || !strcmp(name, "napi_create_external_buffer");
  return isExternal ? (uintptr_t)refuse : symbol->st_value;
}
