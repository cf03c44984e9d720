/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flow records as IPFIX messages (RFC 7011), made by libfixbuf in memory. Its own transports are
 * not used, because they block and cannot say which records a failure cost.
 */
#ifndef APP_IPFIX_ENCODER_H
#define APP_IPFIX_ENCODER_H

#include "record.h"

struct ipfix_message {
	const uint8_t *bytes; /* valid until the encoder is next used */
	size_t size; /* 0 on failure, after which the encoder can only be freed */
	size_t records; /* flow records, each with one data record for each direction seen */
};

/* One transport session, with its own sequence numbers. One thread at a time uses it. */
struct ipfix_encoder;

/* NULL on failure. */
struct ipfix_encoder *ipfix_encoder_create(uint16_t message_size_max,
                                           struct key_options key_options);
/* NULL is allowed. */
void ipfix_encoder_free(struct ipfix_encoder *encoder);

struct ipfix_message ipfix_encode_templates(struct ipfix_encoder *encoder);
/* As many of the records as fit one message, which is at least one. */
struct ipfix_message ipfix_encode_records(struct ipfix_encoder *encoder,
                                          const struct flow_record records[], size_t count);

#endif
