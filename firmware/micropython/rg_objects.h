/* Python's objects as a model's rows and labels, and back. */
#ifndef RG_OBJECTS_H
#define RG_OBJECTS_H

#define RG_PY_TEXT(text) mp_obj_new_str(text, sizeof text - 1)
#define RG_PY_RAISE(kind, text)                                                                    \
    nlr_raise(rg_py_call(mp_load_global(kind), RG_PY_TEXT(text), MP_OBJ_NULL))

/* With up to two arguments, and MP_OBJ_NULL for those left out. */
RG_OUTLINE mp_obj_t rg_py_call(mp_obj_t function, mp_obj_t first, mp_obj_t second) {
    const mp_obj_t arguments[2] = {first, second};
    return mp_call_function_n_kw(function, second ? 2 : first ? 1 : 0, 0, arguments);
}

RG_OUTLINE mp_obj_t rg_py_method(mp_obj_t object, qstr name, mp_obj_t first, mp_obj_t second) {
    return rg_py_call(mp_load_attr(object, name), first, second);
}

RG_OUTLINE mp_obj_t rg_py_import(qstr name) {
    return mp_import_name(name, mp_const_none, mp_obj_new_int(0));
}

/* The UTF-8 of a str, which ends in a zero. */
RG_OUTLINE mp_buffer_info_t rg_py_utf8(mp_obj_t text) {
    mp_buffer_info_t bytes;
    if (mp_obj_get_type(text) != &mp_type_str) RG_PY_RAISE(MP_QSTR_TypeError, "expected a str");
    mp_get_buffer(text, &bytes, MP_BUFFER_READ);
    return bytes;
}

/* MicroPython would drop the high bits without a word. */
RG_OUTLINE int32_t rg_py_integer(mp_obj_t number, int32_t lowest, int32_t highest) {
    const mp_int_t value = mp_obj_get_int_truncated(number);
    float whole;
    mp_binary_set_val_array('f', &whole, 0, number);
    if (value < lowest || value > highest || (float)value != whole)
        RG_PY_RAISE(MP_QSTR_ValueError, "an integer is out of range");
    return (int32_t)value;
}

RG_INLINE void rg_py_row_put(RG_MODEL(input_t) * row, size_t at, mp_obj_t value) {
#if RG_INPUT_CODE == 'f'
    mp_binary_set_val_array('f', row, at, value);
#else
    row[at] = (RG_MODEL(input_t))rg_py_integer(value, RG_INPUT_LOWEST, RG_INPUT_HIGHEST);
#endif
}

/* An array of the model's own type is used where it lies. Anything else is converted. */
static const RG_MODEL(input_t) * rg_py_values(mp_obj_t object, size_t wanted) {
    RG_MODEL(input_t) *row = RG_MEMORY.row;
    const void *type = mp_obj_get_type(object);
    mp_buffer_info_t array;
    mp_obj_t *items = NULL;
    size_t count;
    if (type != &mp_type_list && type != &mp_type_str &&
        mp_get_buffer(object, &array, MP_BUFFER_READ)) {
        if (array.typecode == 1) array.typecode = 'B'; /* a bytearray */
        if (array.typecode == RG_INPUT_CODE && array.len == wanted * sizeof *row)
            return (const RG_MODEL(input_t) *)array.buf;
        count = array.len / mp_binary_get_size('@', (char)array.typecode, NULL);
    } else if (type == &mp_type_list || type == mp_obj_get_type(mp_obj_new_tuple(0, NULL))) {
        mp_obj_get_array(object, &count, &items);
    } else {
        RG_PY_RAISE(MP_QSTR_TypeError, "expected a list, tuple or array");
    }
    if (count != wanted) {
        const mp_obj_t message =
            rg_py_method(RG_PY_TEXT("expected {} values, not {}"), MP_QSTR_format,
                         mp_obj_new_int((mp_int_t)wanted), mp_obj_new_int((mp_int_t)count));
        nlr_raise(rg_py_call(mp_load_global(MP_QSTR_ValueError), message, MP_OBJ_NULL));
    }
    for (size_t at = 0; at < wanted; at++)
        rg_py_row_put(row, at,
                      items ? items[at]
                            : mp_binary_get_val_array((char)array.typecode, array.buf, at));
    return row;
}

#define rg_py_row(object) rg_py_values(object, RG_PY_INPUTS)

RG_OUTLINE mp_obj_t rg_py_list(char code, const void *values, size_t count) {
    const mp_obj_t list = mp_obj_new_list(0, NULL);
    for (size_t at = 0; at < count; at++)
        mp_obj_list_append(list, mp_binary_get_val_array(code, (void *)values, at));
    return list;
}

static mp_obj_t rg_py_label_object(RG_MODEL(label_t) label) {
#if RG_LABEL_CODE == 's'
    char name[RG_LONGEST_LABEL + 1];
    return mp_obj_new_str(name, RG_MODEL(label_name)(label, name, sizeof name));
#else
    return mp_binary_get_val_array(RG_LABEL_CODE, &label, 0);
#endif
}

#if RG_LEARNS
static RG_MODEL(label_t) rg_py_label(mp_obj_t object) {
    RG_MODEL(label_t) label = 0;
#if RG_LABEL_CODE == 's'
    const mp_buffer_info_t wanted = rg_py_utf8(object);
    char name[RG_LONGEST_LABEL + 1];
    for (; (size_t)label < RG_LABEL_COUNT; label++) {
        size_t same = 0;
        if (RG_MODEL(label_name)(label, name, sizeof name) != wanted.len) continue;
        while (same < wanted.len && name[same] == ((const char *)wanted.buf)[same]) same++;
        if (same == wanted.len) return label;
    }
#ifdef RG_NAMES_LABELS
    if (RG_MODEL(name_label)((const char *)wanted.buf, &label) == RG_OK) return label;
#endif
    RG_PY_RAISE(MP_QSTR_ValueError, "unknown label, and no spare one can take it");
#elif RG_LABEL_CODE == 'f'
    mp_binary_set_val_array('f', &label, 0, object);
#else
    label = rg_py_integer(object, INT32_MIN, INT32_MAX);
#endif
    return label;
}
#endif

#endif
