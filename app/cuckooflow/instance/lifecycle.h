/* SPDX-License-Identifier: BSD-3-Clause */
/* An instance's life, from loading its files to writing its last outputs. */
#ifndef APP_LIFECYCLE_H
#define APP_LIFECYCLE_H

#include "instance.h"

/* Loads state and policy and opens the outputs, or reports why not. Close it either way. */
bool instance_open(struct instance *instance, const struct options *options,
                   const struct instance_input *input);
/* From here on, outputs are overwritten. */
void instance_start(struct instance *instance);
/* The control thread's regular work. Returns whether more is waiting already. */
bool instance_poll(struct instance *instance);
/* Once the workers have stopped, writes the last records, state and summary. False on failure. */
bool instance_finish(struct instance *instance);
void instance_close(struct instance *instance);

#endif
