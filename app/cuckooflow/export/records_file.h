/* SPDX-License-Identifier: BSD-3-Clause */
/* --records: a file, pipe or device that gets whole lines of CSV or JSON. */
#ifndef APP_RECORDS_FILE_H
#define APP_RECORDS_FILE_H

#include "base/options.h"
#include "destination.h"

/* Leaves the file as it is until it is started. NULL, having reported why, on failure. */
struct destination *records_file_open(const struct options *options);

#endif
