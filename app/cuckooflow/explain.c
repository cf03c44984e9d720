/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow explain: what cuckooflow-ctl explain would say, from the files alone. */
#include "base/eal.h"
#include "control/commands.h"
#include "instance/instance.h"
#include "modes.h"
#include "stats/members.h"

static int answer(const struct instance *instance)
{
	const struct options *options = instance->options;
	const char *fields[KEY_FIELDS] = {[KEY_ZONE] = options->in_zone ? options->in_zone : ""};
	struct cuckooflow_key key;
	json_t *explanation;
	json_t *reply;

	memcpy(fields, options->operands, TUPLE_FIELDS * sizeof(*fields));
	reply = read_key(instance, fields, &key);
	if (!reply)
		reply = explain_packet(instance->engine, &key, &options->packet);
	explanation = json_object_get(reply, "explanation");
	print_members(explanation);
	report_reply(reply);
	json_decref(reply);
	return explanation ? EXIT_DONE : EXIT_USAGE;
}

int run_explain_offline(const struct options *options)
{
	const struct instance_input input = {.workers = 1, .ports = CUCKOOFLOW_ALL_PORTS};
	struct instance instance = {0};
	int status = EXIT_FAILED;

	if (options->operand_count != TUPLE_FIELDS) {
		report("explain needs PROTO SRC SPORT DST DPORT, as in: cuckooflow explain tcp "
		       "192.0.2.1 40000 198.51.100.7 443 --rules rules.csv");
		return EXIT_USAGE;
	}
	if (options->in_zone && !options->key_options.zone) {
		report("--in-zone needs zones; give --zone vlan or --zone vni too");
		return EXIT_USAGE;
	}
	if (eal_start_if_needed(options) && instance_open(&instance, options, &input))
		status = answer(&instance);
	instance_close(&instance);
	eal_stop();
	return status;
}
