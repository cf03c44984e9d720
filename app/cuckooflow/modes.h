/* SPDX-License-Identifier: BSD-3-Clause */
/* The things that the program can do. Each returns the exit status. */
#ifndef APP_MODES_H
#define APP_MODES_H

#include "instance/instance.h"

int run_on_ports(const struct options *options, int eal_count, char *eal_words[]);
int run_replay(const struct options *options);
int run_check(const struct options *options);
int run_explain_offline(const struct options *options);
/* The options before and after --vs. The outputs of either become those of both. */
int run_diff(struct options *old, struct options *fresh);

/* The totals and the top flows, for people, at the end of a run. */
void overview_print(FILE *out, const struct instance *instance);
/* One line for --stats-period. */
void overview_print_period(FILE *out, const struct stats *now, const struct stats *before,
                           double seconds);

#endif
