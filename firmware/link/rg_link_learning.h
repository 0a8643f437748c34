/* The requests that teach a model, and that move what it learned in and out. */
#ifndef RG_LINK_LEARNING_H
#define RG_LINK_LEARNING_H

/* For storage that lasts only as long as one request. */
#ifndef RG_SAVE_AT_ONCE
#define RG_SAVE_AT_ONCE 0
#endif

#ifndef RG_NO_TRANSFER
static inline void rg_link_read_samples(rg_request_t *r, rg_learner_t *l) {
    rg_reply(r, RG_OK, l->count);
    for (uint32_t rank = r->argument, sent = 0; rank < l->count && sent < sizeof r->link->buffer;
         rank++) {
        const size_t slot = l->order[rank];
        rg_put_word(r, l->target[slot]);
        for (size_t feature = 0; feature < RG_FEATURES; feature++) {
            const rg_x_t value = rg_decode(feature, l->code[feature][slot]);
            rg_put(r, &value, sizeof value);
        }
        sent += 4 + RG_FEATURES * sizeof(rg_x_t);
    }
}

/* A pushed bank is written beside the one in service, and checked before it takes its place. */
static inline rg_status_t rg_link_push(rg_request_t *r, rg_learner_t *l, uint8_t command) {
    rg_bank_t *bank = rg_idle_bank(l);
    if (l->activity) return RG_BUSY;
    if (command == RG_WRITE_BANK) {
        if (r->argument > sizeof *bank || r->size > sizeof *bank - r->argument) return RG_INVALID;
        rg_copy((uint8_t *)bank + r->argument, r->data, r->size);
    } else {
        if (rg_crc(0, bank, sizeof *bank) != r->argument || !rg_bank_is_sound(l, bank))
            return RG_INVALID;
        rg_bank_go_live(l);
    }
    return RG_OK;
}
#endif

/* The samples held, then the flags, then each claimed spare label's identity and name. */
static inline void rg_link_status(rg_request_t *r, rg_learner_t *l) {
    rg_reply(r, RG_OK, l->count);
    rg_put_word(r, (uint32_t)(l->live != 0) | (uint32_t)l->activity << 8 |
                       (uint32_t)r->link->loaded << 16);
#if RG_SPARES
    for (size_t i = 0; i < l->spares; i++) {
        rg_put_word(r, l->spare_identity[i]);
#if RG_LABEL_BYTES
        rg_put(r, l->spare_name[i], RG_LABEL_BYTES);
#endif
    }
#endif
}

/* The commit in storage, then how far a training has come, and the samples of each class. */
static inline void rg_link_tally(rg_request_t *r, rg_learner_t *l) {
    rg_reply(r, RG_OK, l->commit);
    rg_put_word(r, RG_PROGRESS(l));
#if RG_TASK == RG_CLASSIFY
    rg_put(r, l->class_count, sizeof l->class_count);
#else
    rg_put(r, &l->count, sizeof l->count);
#endif
}

static inline rg_status_t rg_link_change(rg_request_t *r, rg_learner_t *l, uint8_t command,
                                         uint32_t *value) {
    RG_MODEL(label_t) label;
    rg_status_t status = RG_OK;
    switch (command) {
    case RG_ADD:
        while (!status && rg_take(r, &label, sizeof label) && rg_take_row(r)) {
            status = RG_MODEL(add_sample_with)(r->state, r->link->row, label);
            *value += !status;
        }
        return status;
#if RG_SPARES && RG_LABEL_BYTES
    case RG_NAME_LABEL:
        if (!r->size || r->data[r->size - 1]) return RG_INVALID;
        return RG_MODEL(name_label_with)(r->state, (const char *)r->data, &label);
#elif RG_SPARES
    case RG_NAME_LABEL:
        if (l->activity) return RG_BUSY;
        return rg_labels_find(l, r->argument, NULL) < RG_CLASSES ? RG_OK : RG_FULL;
#endif
    /* Each of these two first carries the other on, should a host have left it unfinished. */
    case RG_RETRAIN:
        if (l->activity == RG_SAVING && r->storage) rg_learner_save_step(l, r->storage, false);
        *value = RG_NOW(r);
        status = rg_learner_train(l, r->argument);
        *value = RG_NOW(r) - *value;
        return status;
    case RG_SAVE:
        if (l->activity == RG_TRAINING) {
            rg_learner_train(l, UINT32_C(1000) * (uint16_t)r->argument);
            return RG_BUSY;
        }
        if (!r->storage) return RG_REFUSED;
        /* The argument bounds the steps, so that the reply is never long in coming. */
        do status = rg_learner_save_step(l, r->storage, false);
        while (status == RG_BUSY && (RG_SAVE_AT_ONCE || ++*value < r->argument));
        return status;
    case RG_RESET:
        rg_learner_reset(l);
        r->link->loaded = RG_EMPTY;
        return r->storage ? rg_learner_save(l, r->storage, true) : RG_OK;
#ifndef RG_NO_TRANSFER
    case RG_WRITE_BANK:
    case RG_USE_BANK:
        return rg_link_push(r, l, command);
#endif
    default:
        return RG_REFUSED;
    }
}

static inline void rg_link_learning(rg_request_t *r, uint8_t command) {
    rg_learner_t *l = &r->state->learner;
    RG_MODEL(link_t) *link = r->link;
    if (command == RG_STATUS) {
        rg_link_status(r, l);
    } else if (command == RG_TALLY) {
        rg_link_tally(r, l);
#ifndef RG_NO_TRANSFER
    } else if (command == RG_READ_SAMPLES) {
        rg_link_read_samples(r, l);
    } else if (command == RG_READ_BANK) {
        rg_reply_part(r, rg_table(rg_live_bank(l), 1, false), l->live ? sizeof(rg_bank_t) : 0);
#endif
    } else {
        /* The same sequence number again means that the reply was lost: repeat it, and only it. */
        if (link->sequence != link->buffer[1] || command < RG_ADD) {
            link->value = 0;
            link->status = (uint8_t)rg_link_change(r, l, command, &link->value);
        }
        rg_reply(r, (rg_status_t)link->status, link->value);
    }
}

#endif
