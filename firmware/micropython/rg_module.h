/* The functions of a model's MicroPython module. RG_FUNCTIONS lists them, each with the fewest and
 * the most arguments that it takes. It follows rg_objects.h and, if the model learns, rg_file.h. */
#ifndef RG_MODULE_H
#define RG_MODULE_H

#define RG_FUNCTION(name)                                                                          \
    static mp_obj_t rg_offered_##name(__attribute__((unused)) size_t count,                        \
                                      __attribute__((unused)) const mp_obj_t *given)

RG_FUNCTION(predict) {
    return rg_py_label_object(RG_MODEL(predict)(rg_py_row(given[0])));
}

RG_FUNCTION(run) {
    return rg_py_list(RG_OUTPUT_CODE,
                      RG_MODEL(run_layers)(rg_py_row(given[0]), RG_RAW_LAYERS, NULL, NULL),
                      RG_PY_OUTPUT_COUNT);
}

#ifdef RG_STEP_INPUTS
RG_FUNCTION(push) {
    const rg_status_t status = RG_MODEL(push)(rg_py_values(given[0], RG_STEP_INPUTS));
#ifdef RG_HOP
    return status == RG_OK ? rg_py_label_object(RG_MODEL(predict)(NULL)) : mp_const_none;
#else
    (void)status;
    return rg_py_list(RG_OUTPUT_CODE, RG_MODEL(output)(), RG_PY_OUTPUT_COUNT);
#endif
}

RG_FUNCTION(restart) {
    RG_MODEL(restart)();
    return mp_const_none;
}
#define RG_STREAM_FUNCTIONS(X) X(push, MP_QSTR_push, 1, 1) X(restart, MP_QSTR_restart, 0, 0)
#else
#define RG_STREAM_FUNCTIONS(X)
#endif

#ifdef RG_LABEL_COUNT
RG_FUNCTION(labels) {
    const mp_obj_t list = mp_obj_new_list(0, NULL);
    for (size_t at = 0; at < RG_LABEL_COUNT; at++)
        mp_obj_list_append(list, rg_py_label_object(RG_LABEL_AT(at)));
    return list;
}

RG_FUNCTION(predict_proba) {
    float probabilities[RG_DETAILS];
    RG_MODEL(predict_proba)(rg_py_row(given[0]), probabilities);
    return rg_py_list('f', probabilities, RG_LABEL_COUNT);
}
#define RG_DETAIL_FUNCTIONS(X)                                                                     \
    X(labels, MP_QSTR_labels, 0, 0) X(predict_proba, MP_QSTR_predict_proba, 1, 1)
#elif defined(RG_DETAILS)
RG_FUNCTION(score) {
    float score = RG_MODEL(score)(rg_py_row(given[0]));
    return mp_binary_get_val_array('f', &score, 0);
}
#define RG_DETAIL_FUNCTIONS(X) X(score, MP_QSTR_score, 1, 1)
#else
#define RG_DETAIL_FUNCTIONS(X)
#endif

#if RG_LEARNS
RG_OUTLINE rg_status_t rg_py_check(rg_status_t status) {
    if (status == RG_BUSY) RG_PY_RAISE(MP_QSTR_RuntimeError, "a retraining is under way");
    if (status == RG_INVALID)
        RG_PY_RAISE(MP_QSTR_ValueError, "unknown label, or an infinite value");
    if (status == RG_FULL) RG_PY_RAISE(MP_QSTR_ValueError, "no spare label is left");
    return status;
}

RG_FUNCTION(add_sample) {
#ifdef RG_HOP
    const RG_MODEL(input_t) *row = given[0] == mp_const_none ? NULL : rg_py_row(given[0]);
#else
    const RG_MODEL(input_t) *row = rg_py_row(given[0]);
#endif
    rg_py_check(RG_MODEL(add_sample)(row, count > 1 ? rg_py_label(given[1]) : 0));
    return mp_const_none;
}

RG_FUNCTION(sample_count) {
    return mp_obj_new_int((mp_int_t)RG_MODEL(sample_count)());
}

RG_FUNCTION(retrain) {
    return mp_obj_new_bool(rg_py_check(RG_MODEL(retrain)()) == RG_OK);
}

RG_FUNCTION(retrain_step) {
    const rg_status_t status =
        RG_MODEL(retrain_step)((uint32_t)rg_py_integer(given[0], 0, INT32_MAX));
    return status == RG_BUSY ? mp_const_none : mp_obj_new_bool(status == RG_OK);
}

RG_FUNCTION(reset) {
    RG_MODEL(reset)();
    return mp_const_none;
}

RG_FUNCTION(save) {
    rg_file_t file;
    rg_file_open(&file, given[0]);
    const rg_status_t status = RG_MODEL(save)(&file.storage);
    if (rg_py_check(status) != RG_OK)
        RG_PY_RAISE(MP_QSTR_OSError, "the file is of a model with other features; remove it first");
    rg_file_commit(&file);
    return mp_const_none;
}

RG_FUNCTION(load) {
    rg_file_t file;
    rg_file_open(&file, given[0]);
    rg_file_fetch(&file, true);
    const rg_status_t status = rg_py_check(RG_MODEL(load)(&file.storage));
    RG_MEMORY.link.loaded = (uint8_t)status;
    RG_MEMORY.link.open = 0; /* to a host, this is a restart */
    return status == RG_OK        ? RG_PY_TEXT("ok")
           : status == RG_EMPTY   ? RG_PY_TEXT("empty")
           : status == RG_STALE   ? RG_PY_TEXT("stale")
           : status == RG_FOREIGN ? RG_PY_TEXT("foreign")
                                  : RG_PY_TEXT("damaged");
}

#define RG_LEARNING_FUNCTIONS(X)                                                                   \
    X(add_sample, MP_QSTR_add_sample, RG_TASK == RG_ISOLATE ? 1 : 2, 2)                            \
    X(sample_count, MP_QSTR_sample_count, 0, 0)                                                    \
    X(retrain, MP_QSTR_retrain, 0, 0)                                                              \
    X(retrain_step, MP_QSTR_retrain_step, 1, 1)                                                    \
    X(reset, MP_QSTR_reset, 0, 0)                                                                  \
    X(save, MP_QSTR_save, 1, 1)                                                                    \
    X(load, MP_QSTR_load, 1, 1)
#else
#define RG_LEARNING_FUNCTIONS(X)
#endif

/* Bytes on their way to the host. A save's whole reply fits, so it waits here for the file. */
typedef struct {
    mp_obj_t write, ticks;
    size_t size;
    uint8_t bytes[64];
} rg_outbox_t;

static void rg_outbox_flush(rg_outbox_t *out) {
    if (out->size) rg_py_call(out->write, mp_obj_new_bytes(out->bytes, out->size), MP_OBJ_NULL);
    out->size = 0;
}

static void rg_outbox_send(void *context, uint8_t byte) {
    rg_outbox_t *out = (rg_outbox_t *)context;
    if (out->size == sizeof out->bytes) rg_outbox_flush(out);
    out->bytes[out->size++] = byte;
}

static void rg_outbox_open(rg_outbox_t *out, mp_obj_t write) {
    out->write = write;
    out->ticks = MP_OBJ_NULL;
    out->size = 0;
}

/* Quarters of a microsecond, which wrap at 32 bits where ticks_us wraps at 30. */
static uint32_t RG_CLOCK(void *context) {
    rg_outbox_t *out = (rg_outbox_t *)context;
    if (!out->ticks) out->ticks = mp_load_attr(rg_py_import(MP_QSTR_time), MP_QSTR_ticks_us);
    return (uint32_t)mp_obj_get_int_truncated(rg_py_call(out->ticks, MP_OBJ_NULL, MP_OBJ_NULL))
           << 2;
}

RG_FUNCTION(link) {
    RG_MODEL(link_t) *link = &RG_MEMORY.link;
    const rg_storage_t *storage = NULL;
    mp_buffer_info_t data;
    rg_outbox_t out;
    if (!mp_get_buffer(given[0], &data, MP_BUFFER_READ))
        RG_PY_RAISE(MP_QSTR_TypeError, "expected bytes");
    rg_outbox_open(&out, given[1]);
#if RG_LEARNS
    rg_file_t file;
    if (count > 2) {
        rg_file_open(&file, given[2]);
        storage = &file.storage;
    }
#endif
    for (size_t at = 0; at < data.len; at++) {
        const uint8_t byte = ((const uint8_t *)data.buf)[at];
        RG_MODEL(link_receive)(link, storage, byte, rg_outbox_send, &out);
#if RG_LEARNS
        if (storage && file.written) {
            /* Should the file raise, this is what the host hears when it asks again. */
            const uint8_t status = link->status;
            link->status = RG_IO;
            rg_file_commit(&file);
            link->status = status;
        }
#endif
        rg_outbox_flush(&out);
    }
    return mp_const_none;
}

RG_FUNCTION(report) {
    rg_outbox_t out;
    rg_outbox_open(&out, given[1]);
    RG_MODEL(link_report)(&RG_MEMORY.link, rg_py_row(given[0]), rg_outbox_send, &out);
    rg_outbox_flush(&out);
    return mp_const_none;
}

#define RG_FUNCTIONS(X)                                                                            \
    X(predict, MP_QSTR_predict, 1, 1)                                                              \
    X(run, MP_QSTR_run, 1, 1)                                                                      \
    X(link, MP_QSTR_link, 2, 3)                                                                    \
    X(report, MP_QSTR_report, 2, 2)                                                                \
    RG_STREAM_FUNCTIONS(X) RG_DETAIL_FUNCTIONS(X) RG_LEARNING_FUNCTIONS(X)

#endif
