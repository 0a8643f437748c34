/* Runs a network on rows from a file, in exactly the stated RAM, and writes each raw output. */
#include <stdio.h>
#include <stdlib.h>

#include "model.c"

int main(void) {
    /* The sanitizer puts guard bytes on both sides of it. */
    model_state_t *state = calloc(1, STATED_RAM);
    FILE *rows = fopen(FOLDER "/rows", "rb"), *outputs = fopen(FOLDER "/outputs", "wb");
    while (fread(model_input_with(state), sizeof(model_input_t), MODEL_FEATURES, rows)) {
        model_run_with(state);
        fwrite(model_output_with(state), sizeof(model_output_t), MODEL_OUTPUT_SIZE, outputs);
    }
    free(state);
    return fclose(rows) || fclose(outputs);
}
