/* SPDX-License-Identifier: BSD-3-Clause */
/* The parser alone, on frames that are in the cache: fetching them is the driver's cost. */
#include "packet/burst.h"
#include "pipeline.h"
#include "text/text.h"
#include "traffic.h"

#define FRAMES BATCH_MAX

static const char *const shape_names[FRAME_SHAPES] = {"ipv4", "ipv6", "vlan", "vxlan"};
static const struct schedule full_schedule = {11, FRAMES, 4000000};
static const struct schedule quick_schedule = {5, FRAMES, 1000000};

struct parser {
	_Alignas(64) uint8_t bytes[FRAMES][TRAFFIC_FRAME_MAX];
	struct cuckooflow_frame frames[FRAMES];
	struct parsed_batch parsed;
	struct packet_parser state;
};

static void parse(void *context, size_t count)
{
	struct parser *parser = context;
	const struct cuckooflow_burst burst = {sizeof(burst), parser->frames, .count = FRAMES};

	for (size_t done = 0; done < count; done += FRAMES)
		burst_parse(&parser->parsed, &parser->state, &burst, 0);
}

static void parser_init(struct parser *parser, enum frame_shape shape,
                        struct fragment_cache *fragments)
{
	parser->state.fragments = fragments;
	decap_parse(shape == FRAME_VXLAN ? "vxlan" : "none", &parser->state.decap);
	for (uint32_t i = 0; i < FRAMES; i++) {
		uint32_t size = traffic_frame(parser->bytes[i], i, shape);

		parser->frames[i] = (struct cuckooflow_frame){parser->bytes[i], size, size};
	}
}

static bool parser_check(const struct parser *parser, enum frame_shape shape)
{
	for (uint32_t i = 0; i < FRAMES; i++) {
		struct flow_key key = generated_key(i, shape);
		struct flow_key found = burst_key(&parser->parsed, i);

		if (!(parser->parsed.of_family[key.family] >> i & 1) ||
		    memcmp(&found, &key, sizeof(key)) != 0) {
			report("the parser misread a frame (%s); this is a bug",
			       shape_names[shape]);
			return false;
		}
	}
	return true;
}

bool pipeline_parse(const struct pipeline *pipeline)
{
	static struct parser parsers[FRAME_SHAPES];
	struct fragment_cache *fragments = fragment_cache_create();
	struct contender contenders[FRAME_SHAPES];
	struct figure times[FRAME_SHAPES];

	if (!fragments) {
		report(OUT_OF_MEMORY);
		return false;
	}
	for (enum frame_shape shape = 0; shape < FRAME_SHAPES; shape++) {
		parser_init(&parsers[shape], shape, fragments);
		contenders[shape] = (struct contender){parse, &parsers[shape]};
	}
	measure_interleaved(pipeline->quick ? &quick_schedule : &full_schedule, contenders,
	                    FRAME_SHAPES, times);
	fragment_cache_destroy(fragments);
	for (enum frame_shape shape = 0; shape < FRAME_SHAPES; shape++) {
		struct result result = {.unit = "ns/packet", .ours = times[shape]};

		if (!parser_check(&parsers[shape], shape))
			return false;
		snprintf(result.name, sizeof(result.name), "parse %s", shape_names[shape]);
		results_print(pipeline->results, &result);
	}
	return true;
}
