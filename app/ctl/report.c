/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-ctl report: the instance gives the figures, and the client makes the file. */
#include <errno.h>

#include "ctl.h"
#include "report/page/page.h"

/* Returns the reply's last line if all went well, and adds each rule before it to `rules`. */
static json_t *ask(FILE *connection, const json_t *request, json_t *rules)
{
	json_t *reply;

	connection_send(connection, request, -1);
	while ((reply = connection_receive(connection)) && !json_object_get(reply, "ok")) {
		json_array_append(rules, json_object_get(reply, "rule"));
		json_decref(reply);
	}
	if (!json_object_get(reply, "error"))
		return reply;
	report_reply(reply);
	json_decref(reply);
	return NULL;
}

static bool write_file(const char *path, const json_t *content)
{
	FILE *out = strcmp(path, "-") == 0 ? fdopen(dup(STDOUT_FILENO), "w") : fopen(path, "w");

	if (out) {
		const bool is_made = report_write(out, path, content);
		const bool has_failed = ferror(out);

		if (fclose(out) == 0 && !has_failed)
			return is_made;
	}
	report("cannot write %s: %s; check the path, its permissions and the free space", path,
	       strerror(errno));
	return false;
}

int save_report(const struct invocation *invocation, FILE *connection)
{
	json_t *path = json_incref(json_object_get(invocation->request, "file"));
	json_t *listing = json_pack("{ss}", "command", "rules");
	json_t *rules = json_array();
	json_t *replies[2] = {0};
	json_t *content;
	bool good;

	json_object_del(invocation->request, "file");
	/* The rules come first, so that they hold no drop that the totals lack. */
	good = (replies[0] = ask(connection, listing, rules)) &&
	       (replies[1] = ask(connection, invocation->request, rules));
	content = json_object_get(replies[1], "report");
	json_object_set_new(content, "rules", rules);
	json_object_set_new(json_object_get(content, "run"), "ongoing", json_true());
	good = good && write_file(json_string_value(path), content);
	json_decref(replies[0]);
	json_decref(replies[1]);
	json_decref(listing);
	json_decref(path);
	return good ? EXIT_DONE : EXIT_FAILED;
}
