/* SPDX-License-Identifier: BSD-3-Clause */
#include "parser.h"

#include <stdlib.h>

enum parsed parser_fail(struct parser *parser, const char *cause, const char *remedy)
{
	snprintf(parser->failure.cause, sizeof(parser->failure.cause), "%s", cause);
	parser->failure.remedy = remedy;
	/* Whatever went wrong with the bytes themselves is the real cause. */
	if (parser->input && parser->input->failure.remedy)
		parser->failure = parser->input->failure;
	return PARSED_FAILURE;
}

enum parsed parser_cut_short(struct parser *parser)
{
	return parser_fail(parser, "the file is cut short",
	                   "copy it again, or let its writer finish");
}

enum parsed parser_damaged(struct parser *parser, const char *cause)
{
	return parser_fail(parser, cause,
	                   "the file is damaged there; copy it again, or try pcapfix");
}

enum parsed parser_add_interface(struct parser *parser, uint32_t link_type, uint32_t snap_length,
                                 struct section_interface time)
{
	struct section_interface *list;

	time.interface = capture_interfaces_add(parser->all_interfaces, parser->interface_count,
	                                        link_type, snap_length);
	if (!time.interface)
		return parser_fail(parser, "there are more than 4,096 different interfaces",
		                   "take out the ones you need with tshark");
	list = reallocarray(parser->interfaces, parser->interface_count + 1, sizeof(*list));
	if (!list)
		return parser_fail(parser, "out of memory", "free some and try again");
	parser->interfaces = list;
	list[parser->interface_count++] = time;
	parser->all_interfaces->in_nanoseconds |= parser->is_pcapng;
	return PARSED_OTHER;
}
