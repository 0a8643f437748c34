/* The part of MicroPython's C API that the module uses, for a native .mpy of version 6.3.
 *
 * Such a file reaches the interpreter through one table of pointers, whose order that version
 * fixes. Floats cross it only through memory, because the firmware may pass them in other registers
 * than this code would. */
#ifndef RG_DYNAMIC_H
#define RG_DYNAMIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void *mp_obj_t;
typedef size_t qstr;
typedef intptr_t mp_int_t;

typedef struct {
    void *buf;
    size_t len;
    int typecode;
} mp_buffer_info_t;

/* The loader fills these in. host/regrow/packaging/mpy_file.py asks it to, in this order. */
typedef struct {
    void *const *table;
    const uint16_t *qstrs;
    void *zeros; /* the module's memory */
} rg_loaded_t;
extern const rg_loaded_t rg_loaded __attribute__((visibility("hidden")));

#define RG_PY_CALL(index, returns, ...) ((returns (*)(__VA_ARGS__))rg_loaded.table[index])

#define MP_OBJ_NULL NULL
#define MP_BUFFER_READ 1
#define mp_const_none rg_loaded.table[0]
#define mp_obj_new_bool(value) rg_loaded.table[(value) ? 2 : 1]
#define mp_obj_get_int_truncated(object) RG_PY_CALL(3, mp_int_t, mp_obj_t, size_t)(object, 2)
#define mp_obj_new_int(value) RG_PY_CALL(4, mp_obj_t, mp_int_t, size_t)(value, 2)
#define mp_load_global RG_PY_CALL(7, mp_obj_t, qstr)
#define mp_load_attr RG_PY_CALL(9, mp_obj_t, mp_obj_t, qstr)
#define mp_store_attr RG_PY_CALL(14, void, mp_obj_t, qstr, mp_obj_t)
#define mp_obj_new_tuple RG_PY_CALL(19, mp_obj_t, size_t, const mp_obj_t *)
#define mp_obj_new_list RG_PY_CALL(20, mp_obj_t, size_t, mp_obj_t *)
#define mp_obj_list_append RG_PY_CALL(24, mp_obj_t, mp_obj_t, mp_obj_t)
#define mp_call_function_n_kw(function, count, keywords, arguments)                                \
    RG_PY_CALL(27, mp_obj_t, mp_obj_t, size_t, const mp_obj_t *)(function, count, arguments)
#define nlr_raise(exception) (RG_PY_CALL(34, void, mp_obj_t)(exception), __builtin_unreachable())
#define mp_import_name RG_PY_CALL(35, mp_obj_t, qstr, mp_obj_t, mp_obj_t)
#define mp_obj_get_type RG_PY_CALL(56, const void *, mp_obj_t)
#define mp_obj_new_str RG_PY_CALL(57, mp_obj_t, const char *, size_t)
#define mp_obj_new_bytes RG_PY_CALL(58, mp_obj_t, const uint8_t *, size_t)
#define mp_get_buffer RG_PY_CALL(65, bool, mp_obj_t, mp_buffer_info_t *, size_t)
#define mp_binary_get_size RG_PY_CALL(69, size_t, char, char, size_t *)
#define mp_binary_get_val_array RG_PY_CALL(70, mp_obj_t, char, void *, size_t)
#define mp_binary_set_val_array RG_PY_CALL(71, void, char, void *, size_t, mp_obj_t)
#define mp_type_str (*(const char *)rg_loaded.table[74])
#define mp_type_list (*(const char *)rg_loaded.table[75])
#define RG_FUNCTION_TYPE rg_loaded.table[81]

/* Of a list or a tuple. */
static inline void mp_obj_get_array(mp_obj_t object, size_t *count, mp_obj_t **items) {
    size_t *words = (size_t *)object; /* its type comes first */
    const bool list = mp_obj_get_type(object) == &mp_type_list;
    *count = words[list ? 2 : 1];
    *items = list ? (mp_obj_t *)words[3] : (mp_obj_t *)&words[2];
}

/* A built-in function with a range of argument counts. */
typedef struct {
    const void *type;
    uint32_t counts;
    mp_obj_t (*call)(size_t count, const mp_obj_t *arguments);
} rg_function_t;

#endif
