/* SPDX-License-Identifier: BSD-3-Clause */
/* A real engine without ports, whose only files are in memory or in a temporary directory. */
#ifndef FUZZ_SANDBOX_H
#define FUZZ_SANDBOX_H

#include "control/commands.h"
#include "report/run_report.h"
#include "support.h"

/* A target takes these from its input. */
enum sandbox_variant {
	SANDBOX_BIDIRECTIONAL = 1,
	SANDBOX_RTE_HASH = 2,
	SANDBOX_LIVE = 4,
	SANDBOX_POLICY = 8, /* with rules and a blocklist */
	SANDBOX_LEARN = 256, /* no input byte has it */
};

struct sandbox {
	struct instance instance;
	struct options options;
	struct run_report report;
};

/* The --state file. It is there until the caller unlinks it. */
const char *sandbox_state_path(void);

/* Returns whether the engine started. Close it either way. */
bool sandbox_open(struct sandbox *sandbox, unsigned variant);
void sandbox_close(struct sandbox *sandbox);

/* Runs one request under the control lock, and closes the session. */
void sandbox_run(struct session *session, const char *request, size_t length);
/*
 * Runs a request to its end, checks the form of the reply, and returns its lines as an array.
 * `file` comes with the request as a descriptor, so no path that the request names is ever opened.
 */
json_t *sandbox_ask(struct sandbox *sandbox, const char *request, size_t length,
                    const struct memory_file *file);
/* The same for a fuzzed line, which must add and delete no flow if it is refused. */
void sandbox_try_request(struct sandbox *sandbox, const uint8_t *line, size_t length,
                         const struct memory_file *file);

/* Every flow is listed, can be asked for, and is saved in a file that can be read again. */
void sandbox_check_flows(struct sandbox *sandbox);

#endif
