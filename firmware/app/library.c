/* The application that Python loads on a PC: whole arrays in one call, and the link without a wire.
 */
#define RG_LIBRARY
#include "model.c"

#if defined(_WIN32)
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

/* Rows that arrive as doubles are narrowed a few at a time, while they are in the cache. */
#define WIDEST 16384 /* the host narrows longer rows itself */
#define BATCH (MODEL_FEATURES > 256 ? 1 : 16)

static void answer(model_state_t *state, const model_input_t *x, size_t count, size_t output_bytes,
                   unsigned layers, void *out) {
#if defined(RG_PREDICT_ROWS)
    for (; !output_bytes && count >= RG_LANES && RG_PREDICT_ROWS(x, (model_label_t *)out);
         count -= RG_LANES) {
        x += RG_LANES * MODEL_FEATURES;
        out = (model_label_t *)out + RG_LANES;
    }
#endif
    for (size_t i = 0; i < count; i++, x += MODEL_FEATURES) {
        if (output_bytes) {
            rg_copy((char *)out + i * output_bytes,
                    model_run_layers_with(state, x, layers, NULL, NULL), output_bytes);
        } else {
            ((model_label_t *)out)[i] = model_predict_with(state, x);
        }
    }
}

/* Writes a label per row, or with `output_bytes` the output of the last layer that is not left out.
 */
EXPORT void library_predict(void *state, const void *rows, bool doubles, size_t count,
                            size_t output_bytes, unsigned left_out, void *out) {
    model_input_t batch[MODEL_FEATURES > WIDEST ? 1 : BATCH * MODEL_FEATURES];
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t size = count - first < BATCH ? count - first : BATCH;
        const model_input_t *x = (const model_input_t *)rows + first * MODEL_FEATURES;
        if (doubles && MODEL_FEATURES <= WIDEST) {
            const double *wide = (const double *)rows + first * MODEL_FEATURES;
            for (size_t i = 0; i < size * MODEL_FEATURES; i++) batch[i] = (model_input_t)wide[i];
            x = batch;
        }
        answer((model_state_t *)state, x, size, output_bytes, MODEL_LAYERS - left_out,
               (char *)out + first * (output_bytes ? output_bytes : sizeof(model_label_t)));
    }
}

typedef struct {
    const size_t *sizes;
    void **outputs;
    size_t row;
} keeper_t;

static void keep(void *context, unsigned layer, const void *output) {
    const keeper_t *keeper = (const keeper_t *)context;
    const size_t size = keeper->sizes[layer];
    rg_copy((char *)keeper->outputs[layer] + keeper->row * size, output, size);
}

/* Writes every layer's output, of the given size in bytes, for each row. */
EXPORT void library_layers(void *state, const void *rows, size_t count, const size_t *sizes,
                           void **outputs) {
    keeper_t keeper = {sizes, outputs, 0};
    for (; keeper.row < count; keeper.row++) {
        model_run_layers_with((model_state_t *)state,
                              (const model_input_t *)rows + keeper.row * MODEL_FEATURES,
                              MODEL_LAYERS, keep, &keeper);
    }
}

#if MODEL_LEARNS
EXPORT int library_add(void *state, const void *rows, const void *labels, size_t count) {
    rg_status_t status = RG_OK;
    for (size_t i = 0; i < count && !status; i++) {
        status = model_add_sample_with((model_state_t *)state,
                                       (const model_input_t *)rows + i * MODEL_FEATURES,
                                       ((const model_label_t *)labels)[i]);
    }
    return (int)status;
}
#endif

#if defined(MODEL_STEP_FEATURES)
/* Pushes each of `count` samples, and keeps each answer that is due. Returns how many were. */
EXPORT size_t library_push(void *context, bool restart, const void *samples, size_t count,
                           void *out) {
    model_state_t *state = (model_state_t *)context;
    size_t due = 0;
    if (restart) model_restart_with(state);
    for (size_t i = 0; i < count; i++) {
        if (model_push_with(state, (const model_input_t *)samples + i * MODEL_STEP_FEATURES))
            continue;
#if defined(RG_STEP_OUTPUT)
        rg_copy((char *)out + due++ * RG_STEP_OUTPUT_BYTES, RG_STEP_OUTPUT(state),
                RG_STEP_OUTPUT_BYTES);
#else
        ((model_label_t *)out)[due++] = model_predict_with(state, NULL);
#endif
    }
    return due;
}
#endif

static void append(void *context, uint8_t byte) {
    *(*(uint8_t **)context)++ = byte;
}

/* Feeds the link one frame, and returns the size of its reply. */
EXPORT size_t library_exchange(void *state, void *link, const char *frame, size_t size,
                               uint8_t *reply) {
    uint8_t *end = reply;
    for (size_t i = 0; i < size; i++) {
        model_link_receive_with((model_state_t *)state, (model_link_t *)link, NULL,
                                (uint8_t)frame[i], append, &end);
    }
    return (size_t)(end - reply);
}
