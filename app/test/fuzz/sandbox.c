/* SPDX-License-Identifier: BSD-3-Clause */
#include "sandbox.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/options.h"
#include "control/control.h"
#include "packet/key_text.h"

static const char flows[] = "proto,src,sport,dst,dport,action,label,ttl\n"
			    "tcp,192.0.2.1,40000,198.51.100.7,443,drop,from a file,\n";
static const char rules[] = "proto,src,sport,dst,dport,action\nudp,any,any,any,53,forward:1\n";
static const char blocklist[] = "203.0.113.9\n";

static struct {
	char directory[PATH_MAX];
	char state[PATH_MAX + sizeof("/state")];
	struct memory_file flows;
	struct memory_file rules;
	struct memory_file blocklist;
} files;

/* These take the place of libc's, as waiting for the disk would be most of a run. */
int fsync(int file)
{
	(void)file;
	return 0;
}

int fdatasync(int file)
{
	return fsync(file);
}

static void remove_files(void)
{
	unlink(files.state);
	rmdir(files.directory);
}

static void need_files(void)
{
	const char *parent = getenv("TMPDIR");

	if (*files.directory)
		return;
	snprintf(files.directory, sizeof(files.directory), "%s/fuzz-XXXXXX",
	         parent ? parent : P_tmpdir);
	require(mkdtemp(files.directory));
	stpcpy(stpcpy(files.state, files.directory), "/state");
	atexit(remove_files);
	files.flows = memory_file_of(flows, strlen(flows));
	files.rules = memory_file_of(rules, strlen(rules));
	files.blocklist = memory_file_of(blocklist, strlen(blocklist));
}

const char *sandbox_state_path(void)
{
	need_files();
	return files.state;
}

bool sandbox_open(struct sandbox *sandbox, unsigned variant)
{
	const struct instance_input input = {1, FUZZ_PORTS, .is_live = variant & SANDBOX_LIVE};
	struct options *options = &sandbox->options;

	need_eal();
	require(options_parse(options, MODE_PORTS, 0, NULL) == EXIT_DONE);
	options->state = sandbox_state_path();
	options->flows = (struct path_list){{files.flows.path}, 1};
	options->bidirectional = variant & SANDBOX_BIDIRECTIONAL;
	options->learn = variant & SANDBOX_LEARN;
	options->table =
		variant & SANDBOX_RTE_HASH ? CUCKOOFLOW_TABLE_RTE_HASH : CUCKOOFLOW_TABLE_CUCKOO;
	options->capacity = options->max_flows = 8; /* so that a short input can fill it */
	if (variant & SANDBOX_POLICY) {
		options->rules = files.rules.path;
		options->blocklists = (struct path_list){{files.blocklist.path}, 1};
	}
	sandbox->report = (struct run_report){0};
	if (!instance_open(&sandbox->instance, options, &input))
		return false;
	require(run_report_open(&sandbox->report, &sandbox->instance));
	running.report = &sandbox->report;
	instance_start(&sandbox->instance);
	return true;
}

void sandbox_close(struct sandbox *sandbox)
{
	run_report_close(&sandbox->report);
	instance_close(&sandbox->instance);
	options_free(&sandbox->options);
}

static void check_flow(json_t *flow)
{
	const char *name;
	json_t *value;

	require(json_is_string(json_object_get(flow, "label")));
	json_object_foreach(flow, name, value)
		require(json_integer_value(value) >= 0);
}

/* Each line is an object, and the last alone has "ok". */
static json_t *read_reply(char *text)
{
	json_t *lines = json_array();

	require(*text);
	while (*text) {
		json_t *line = json_loads(strsep(&text, "\n"), JSON_REJECT_DUPLICATES, NULL);
		const json_t *ok = json_object_get(line, "ok");
		json_t *flow = json_object_get(line, "flow");

		require(text && json_is_object(line));
		require(*text ? !ok : json_is_boolean(ok));
		require(json_is_false(ok) == json_is_string(json_object_get(line, "error")));
		if (flow)
			check_flow(flow);
		json_array_append_new(lines, line);
	}
	return lines;
}

void sandbox_run(struct session *session, const char *request, size_t length)
{
	control_lock();
	session_run(session, request, length);
	session_flush(session);
	session_close(session);
	control_unlock();
}

json_t *sandbox_ask(struct sandbox *sandbox, const char *request, size_t length,
                    const struct memory_file *file)
{
	char *text;
	size_t size;
	/* As if a further request had come, which ends a stream. */
	struct session session = {&sandbox->instance, -1, open_memstream(&text, &size),
	                          open(file->path, O_RDONLY | O_CLOEXEC), .has_next = true};
	json_t *lines;

	require(session.out && session.received >= 0);
	sandbox_run(&session, request, length);
	require(strlen(text) == size);
	lines = read_reply(text);
	free(text);
	return lines;
}

static size_t count_flows(struct sandbox *sandbox)
{
	return cuckooflow_stats(sandbox->instance.engine, NULL)->flows;
}

void sandbox_try_request(struct sandbox *sandbox, const uint8_t *line, size_t length,
                         const struct memory_file *file)
{
	/* Of just this size, so that a read past its end shows. */
	char *request = memcpy(malloc(length), line, length);
	size_t flows_before = count_flows(sandbox);
	json_t *lines = sandbox_ask(sandbox, request, length, file);

	if (json_object_get(json_array_get(lines, 0), "error"))
		require(count_flows(sandbox) == flows_before);
	json_decref(lines);
	free(request);
}

/* Takes the request over. It must succeed. */
static json_t *demand(struct sandbox *sandbox, json_t *request)
{
	char *text = json_dumps(request, 0);
	json_t *lines = sandbox_ask(sandbox, text, strlen(text), &files.flows);

	require(json_is_true(
		json_object_get(json_array_get(lines, json_array_size(lines) - 1), "ok")));
	json_decref(request);
	free(text);
	return lines;
}

static void check_can_get(struct sandbox *sandbox, const json_t *flow)
{
	json_t *request = json_pack("{ss}", "command", "get");
	json_t *lines;
	json_t *got;

	for (unsigned i = 0; i < TUPLE_FIELDS; i++)
		json_object_set(request, key_field_names[i],
		                json_object_get(flow, key_field_names[i]));
	lines = demand(sandbox, request);
	got = json_object_get(json_array_get(lines, 0), "flow");
	json_object_del(got, "learned_from");
	json_object_del(got, "file");
	json_object_del(got, "line");
	require(json_equal(flow, got));
	json_decref(lines);
}

void sandbox_check_flows(struct sandbox *sandbox)
{
	json_t *lines = demand(sandbox, json_pack("{ss}", "command", "list"));
	size_t count = json_array_size(lines) - 1;
	size_t bans = cuckooflow_stats(sandbox->instance.engine, NULL)->bans;
	size_t mitigations = cuckooflow_stats(sandbox->instance.engine, NULL)->mitigations;
	struct state_reader reader;
	struct state_entry saved;

	require(count == count_flows(sandbox));
	require(count <= sandbox->options.max_flows);
	for (size_t i = 0; i < count; i++)
		check_can_get(sandbox, json_object_get(json_array_get(lines, i), "flow"));
	json_decref(lines);

	json_decref(demand(sandbox, json_pack("{ss}", "command", "save")));
	require(state_reader_open(&reader, files.state) == 0 &&
	        reader.count == count + bans + mitigations);
	while (state_reader_next(&reader, &saved))
		require(saved.kind != STATE_FLOW ||
		        cuckooflow_get(sandbox->instance.engine, &saved.flow.key));
	require(reader.flaw == STATE_SOUND);
	state_reader_close(&reader);
}
