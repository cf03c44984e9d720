/* SPDX-License-Identifier: BSD-3-Clause */
/* What all fuzz targets share: assertions, files in memory, and a check of the messages. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include <stdlib.h>
#include <string.h>

#include "memory/huge_pages.h"
#include "packet/key_text.h"
#include "text/text.h"

/* The ports that actions may name: some, so that both answers occur. */
#define FUZZ_PORTS 0x8000000fU

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Each target defines this. Whatever it writes to stderr must be fit for a terminal. */
void fuzz(const uint8_t *data, size_t size);

_Noreturn void property_failed(const char *file, int line, const char *property);
#define require(property) ((property) ? (void)0 : property_failed(__FILE__, __LINE__, #property))

/* Whether this input has caused a message. */
bool has_reported(void);

/* A file in memory, which has a path until its stream is closed. Flush what you add. */
struct memory_file {
	FILE *stream;
	char path[32];
};

struct memory_file memory_file_of(const void *data, size_t size);

/* Starts a private EAL with no devices or files, the first time. */
void need_eal(void);

/* The first and last address of a prefix, and the two just outside it. */
#define PREFIX_EDGES 4U
void prefix_edge(const struct prefix *prefix, unsigned edge, uint8_t address[16]);

#endif
