/* SPDX-License-Identifier: BSD-3-Clause */
#include "exporter.h"

#include <stdlib.h>

#include "collector.h"
#include "outlet.h"
#include "records_file.h"
#include "text/text.h"

struct exporter {
	struct outlet *outlets[2];
	size_t count;
	const struct outlet *file; /* one of them, or NULL */
	bool loss_is_failure;
};

static void for_each_outlet(struct exporter *exporter, void (*act)(struct outlet *outlet))
{
	for (size_t i = 0; i < exporter->count; i++)
		act(exporter->outlets[i]);
}

/* NULL if the destination is, or on failure. */
static struct outlet *add_outlet(struct exporter *exporter, struct destination *destination)
{
	struct outlet *outlet = destination ? outlet_create(destination) : NULL;

	if (outlet)
		exporter->outlets[exporter->count++] = outlet;
	return outlet;
}

/* The collector comes first, so that an unknown host leaves no new file behind. */
static bool open_outlets(struct exporter *exporter, const struct options *options)
{
	if (options->ipfix && !add_outlet(exporter, collector_open(options->ipfix)))
		return false;
	if (options->records)
		exporter->file = add_outlet(exporter, records_file_open(options));
	return !options->records || exporter->file;
}

struct exporter *exporter_open(const struct options *options, bool patient)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	if (!open_outlets(exporter, options)) {
		exporter_free(exporter);
		return NULL;
	}
	exporter->loss_is_failure = patient;
	if (patient)
		exporter_be_patient(exporter);
	return exporter;
}

void exporter_start(struct exporter *exporter)
{
	for_each_outlet(exporter, outlet_start);
}

void exporter_take(struct exporter *exporter, const struct flow_record *record)
{
	for (size_t i = 0; i < exporter->count; i++)
		outlet_take(exporter->outlets[i], record);
}

void exporter_tend(struct exporter *exporter)
{
	for_each_outlet(exporter, outlet_tend);
}

void exporter_be_patient(struct exporter *exporter)
{
	for_each_outlet(exporter, outlet_be_patient);
}

bool exporter_finish(struct exporter *exporter)
{
	for_each_outlet(exporter, outlet_close);
	for_each_outlet(exporter, outlet_drain);
	if (exporter->file && outlet_failed(exporter->file))
		return false;
	return !exporter->loss_is_failure || exporter_lost(exporter) == 0;
}

uint64_t exporter_lost(const struct exporter *exporter)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < exporter->count; i++)
		lost += outlet_lost(exporter->outlets[i]);
	return lost;
}

void exporter_free(struct exporter *exporter)
{
	if (exporter)
		for_each_outlet(exporter, outlet_free);
	free(exporter);
}
