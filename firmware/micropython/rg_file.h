/* A file as a model's storage. It is worked on in RAM, and replaced by renaming a whole new copy.
 */
#ifndef RG_FILE_H
#define RG_FILE_H

typedef struct {
    rg_storage_t storage;
    mp_obj_t path;
    mp_obj_t image; /* a bytearray, or MP_OBJ_NULL until it is needed */
    uint8_t *bytes;
    bool written;
} rg_file_t;

static mp_obj_t rg_py_draft_path(mp_obj_t path) {
    return rg_py_method(RG_PY_TEXT("{}.new"), MP_QSTR_format, path, MP_OBJ_NULL);
}

/* By the folder's listing, because native code cannot catch an exception on every port. */
static bool rg_py_exists(mp_obj_t path) {
    const mp_buffer_info_t utf8 = rg_py_utf8(path);
    const char *text = (const char *)utf8.buf;
    size_t start = utf8.len;
    while (start && text[start - 1] != '/') start--;
    const mp_obj_t folder = start ? mp_obj_new_str(text, start - (start > 1)) : MP_OBJ_NULL;
    const mp_obj_t names =
        rg_py_method(rg_py_import(MP_QSTR_os), MP_QSTR_listdir, folder, MP_OBJ_NULL);
    const mp_obj_t name = mp_obj_new_str(text + start, utf8.len - start);
    return mp_obj_get_int_truncated(rg_py_method(names, MP_QSTR_count, name, MP_OBJ_NULL)) != 0;
}

static void rg_file_allot(rg_file_t *f) {
    mp_buffer_info_t image;
    f->image = rg_py_call(mp_load_global(MP_QSTR_bytearray),
                          mp_obj_new_int((mp_int_t)f->storage.size), MP_OBJ_NULL);
    mp_get_buffer(f->image, &image, MP_BUFFER_READ);
    f->bytes = (uint8_t *)image.buf;
    rg_fill(f->bytes, 0xff, image.len);
}

/* A file that another model sized is loaded with `any_size`. For saving it is cut or padded, which
 * keeps the commits at its start, and so the refusal to overwrite one for other features. */
static void rg_file_fetch(rg_file_t *f, bool any_size) {
    /* FAT removes the old file before it renames the new one, and the power may have gone between.
     */
    const mp_obj_t path = rg_py_exists(f->path) ? f->path : rg_py_draft_path(f->path);
    size_t size = 0, count;
    mp_obj_t *facts;
    if (rg_py_exists(path)) {
        mp_obj_get_array(rg_py_method(rg_py_import(MP_QSTR_os), MP_QSTR_stat, path, MP_OBJ_NULL),
                         &count, &facts);
        size = (size_t)mp_obj_get_int_truncated(facts[6]);
    }
    if (size && any_size) f->storage.size = (uint32_t)size;
    rg_file_allot(f);
    if (!size) return;
    const mp_obj_t file = rg_py_call(mp_load_global(MP_QSTR_open), path, RG_PY_TEXT("rb"));
    rg_py_method(file, MP_QSTR_readinto, f->image, MP_OBJ_NULL);
    rg_py_method(file, MP_QSTR_close, MP_OBJ_NULL, MP_OBJ_NULL);
}

static int rg_file_read(void *context, uint32_t address, void *data, uint32_t size) {
    rg_file_t *f = (rg_file_t *)context;
    if (!f->image) rg_file_fetch(f, false);
    rg_copy(data, f->bytes + address, size);
    return 0;
}

static int rg_file_write(void *context, uint32_t address, const void *data, uint32_t size) {
    rg_file_t *f = (rg_file_t *)context;
    if (!f->image) rg_file_fetch(f, false);
    rg_copy(f->bytes + address, data, size);
    f->written = true;
    return 0;
}

/* Touches no file until the storage is used. */
static void rg_file_open(rg_file_t *f, mp_obj_t path) {
    rg_py_utf8(path);
    rg_fill(f, 0, sizeof *f);
    f->storage.context = f;
    f->storage.read = rg_file_read;
    f->storage.write = rg_file_write;
    f->storage.size = RG_FILE_BYTES;
    f->storage.block_size = f->storage.write_size = 1;
    f->path = path;
}

static void rg_file_commit(rg_file_t *f) {
    if (!f->written) return;
    const mp_obj_t draft = rg_py_draft_path(f->path);
    const mp_obj_t file = rg_py_call(mp_load_global(MP_QSTR_open), draft, RG_PY_TEXT("wb"));
    const mp_int_t size =
        mp_obj_get_int_truncated(rg_py_method(file, MP_QSTR_write, f->image, MP_OBJ_NULL));
    rg_py_method(file, MP_QSTR_flush, MP_OBJ_NULL, MP_OBJ_NULL);
    rg_py_method(file, MP_QSTR_close, MP_OBJ_NULL, MP_OBJ_NULL);
    if (size != (mp_int_t)f->storage.size) RG_PY_RAISE(MP_QSTR_OSError, "no room for the file");
    rg_py_method(rg_py_import(MP_QSTR_os), MP_QSTR_rename, draft, f->path);
    f->written = false;
}

#endif
