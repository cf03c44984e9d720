/* SPDX-License-Identifier: BSD-3-Clause */
#include "reply.h"

#include <string.h>

json_t *failure(const char *format, ...)
{
	va_list arguments;
	json_t *text;

	va_start(arguments, format);
	text = json_vsprintf(format, arguments);
	va_end(arguments);
	return json_pack("{sb so}", "ok", false, "error",
	                 text ? text : json_string("the request is not UTF-8"));
}

json_t *success(const char *name, json_t *value)
{
	return json_pack("{sb so}", "ok", true, name, value);
}

json_t *with_messages(json_t *reply, char *lines)
{
	json_t *messages = json_array();

	while (lines && *lines) {
		const char *line = strsep(&lines, "\n");

		json_array_append_new(messages, json_string(line));
	}
	json_object_set_new(reply, "messages", messages);
	return reply;
}
