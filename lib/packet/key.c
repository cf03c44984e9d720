/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/key.h"

int icmp_counterpart(uint8_t proto, unsigned type)
{
	static const struct {
		uint8_t proto;
		uint8_t types[2];
	} pairs[] = {
		{IPPROTO_ICMP, {8, 0}}, /* echo */
		{IPPROTO_ICMP, {10, 9}}, /* router solicitation */
		{IPPROTO_ICMP, {13, 14}}, /* timestamp */
		{IPPROTO_ICMP, {15, 16}}, /* information */
		{IPPROTO_ICMP, {17, 18}}, /* address mask */
		{IPPROTO_ICMPV6, {128, 129}}, /* echo */
		{IPPROTO_ICMPV6, {130, 131}}, /* multicast listener query */
		{IPPROTO_ICMPV6, {133, 134}}, /* router solicitation */
		{IPPROTO_ICMPV6, {135, 136}}, /* neighbour solicitation */
		{IPPROTO_ICMPV6, {139, 140}}, /* node information */
		{IPPROTO_ICMPV6, {144, 145}}, /* home agent discovery */
	};

	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
		if (pairs[i].proto == proto &&
		    (pairs[i].types[0] == type || pairs[i].types[1] == type))
			return pairs[i].types[pairs[i].types[0] == type];
	}
	return -1;
}
