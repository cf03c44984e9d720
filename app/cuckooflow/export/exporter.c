/* SPDX-License-Identifier: BSD-3-Clause */
#include "exporter.h"

#include <stdlib.h>

#include "collector.h"
#include "export_thread.h"
#include "records_file.h"
#include "text/text.h"

struct exporter {
	struct export_thread *threads[2];
	size_t count;
	const struct export_thread *file; /* one of them, or NULL */
	bool loss_is_failure;
};

static void for_each_thread(struct exporter *exporter, void (*act)(struct export_thread *thread))
{
	for (size_t i = 0; i < exporter->count; i++)
		act(exporter->threads[i]);
}

/* NULL if the destination is, or on failure. */
static struct export_thread *add_thread(struct exporter *exporter, struct destination *destination)
{
	struct export_thread *thread = destination ? export_thread_create(destination) : NULL;

	if (thread)
		exporter->threads[exporter->count++] = thread;
	return thread;
}

/* The collector comes first, so that an unknown host leaves no new file behind. */
static bool open_threads(struct exporter *exporter, const struct options *options)
{
	if (options->ipfix &&
	    !add_thread(exporter, collector_open(options->ipfix, options->key_options)))
		return false;
	if (options->records)
		exporter->file = add_thread(exporter, records_file_open(options));
	return !options->records || exporter->file;
}

struct exporter *exporter_open(const struct options *options, bool blocking)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	if (!open_threads(exporter, options)) {
		exporter_free(exporter);
		return NULL;
	}
	exporter->loss_is_failure = blocking;
	if (blocking)
		exporter_set_blocking(exporter);
	return exporter;
}

void exporter_start(struct exporter *exporter)
{
	for_each_thread(exporter, export_thread_start);
}

void exporter_take(struct exporter *exporter, const struct flow_record *record)
{
	for (size_t i = 0; i < exporter->count; i++)
		export_thread_take(exporter->threads[i], record);
}

void exporter_poll(struct exporter *exporter)
{
	for_each_thread(exporter, export_thread_poll);
}

void exporter_reopen(struct exporter *exporter)
{
	for_each_thread(exporter, export_thread_reopen);
}

void exporter_set_blocking(struct exporter *exporter)
{
	for_each_thread(exporter, export_thread_set_blocking);
}

bool exporter_finish(struct exporter *exporter)
{
	for_each_thread(exporter, export_thread_close);
	for_each_thread(exporter, export_thread_drain);
	if (exporter->file && export_thread_failed(exporter->file))
		return false;
	return !exporter->loss_is_failure || exporter_lost(exporter) == 0;
}

uint64_t exporter_lost(const struct exporter *exporter)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < exporter->count; i++)
		lost += export_thread_lost(exporter->threads[i]);
	return lost;
}

void exporter_free(struct exporter *exporter)
{
	if (exporter)
		for_each_thread(exporter, export_thread_free);
	free(exporter);
}
