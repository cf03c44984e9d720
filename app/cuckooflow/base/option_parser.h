/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the command line and --config. */
#ifndef APP_OPTION_PARSER_H
#define APP_OPTION_PARSER_H

#include "option_table.h"

/* Reports why, if the words or the --config file are bad. Free the options either way. */
enum exit_status options_parse(struct options *options, enum mode mode, int count, char *words[]);
void options_free(struct options *options);
bool is_application_option(const char *word);

#endif
