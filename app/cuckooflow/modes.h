/* SPDX-License-Identifier: BSD-3-Clause */
/* The three things that the program can do. Each returns the exit status. */
#ifndef APP_MODES_H
#define APP_MODES_H

#include "base/options.h"

int run_on_ports(const struct options *options, int eal_count, char *eal_words[]);
int run_replay(const struct options *options);
int run_check(const struct options *options);

#endif
