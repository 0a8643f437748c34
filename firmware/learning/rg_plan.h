/* What follows from a model's learning plan.
 *
 * The model's .c file gives the plan as RG_ macros and rg_..._t types before it includes the
 * learning headers, so a model has one learning layer at most. */
#ifndef RG_PLAN_H
#define RG_PLAN_H

#include "rg_split.h"

/* Values of RG_TASK. */
#define RG_CLASSIFY 0
#define RG_REGRESS 1
#define RG_ISOLATE 2

/* Values of rg_learner_t.activity. */
enum { RG_IDLE, RG_TRAINING, RG_SAVING };

/* Values of rg_trainer_t.phase. The method numbers its own from RG_LEARN on. */
enum { RG_MEASURE, RG_DEDUPLICATE, RG_EXAMINE, RG_ACT, RG_ENLIST, RG_LEARN };

#define RG_LEAVES ((size_t)1 << RG_DEPTH)
#define RG_NODES (RG_LEAVES - 1)

/* The code of NaN, where inputs are floats. As a threshold it sends every number left. */
#define RG_TOP_CODE ((rg_code_t) ~(rg_code_t)0)

#endif
