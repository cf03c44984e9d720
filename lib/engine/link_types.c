/* SPDX-License-Identifier: BSD-3-Clause */
/* The public call that knows libpcap's numbers for the links that the parser takes. */
#include <cuckooflow.h>

bool cuckooflow_link_of(int datalink, enum cuckooflow_link *link)
{
	/* libpcap's DLT_ numbers on Linux. */
	static const struct {
		int datalink;
		enum cuckooflow_link link;
	} links[] = {{0, CUCKOOFLOW_LINK_LOOPBACK},    {1, CUCKOOFLOW_LINK_ETHERNET},
	             {12, CUCKOOFLOW_LINK_RAW},        {108, CUCKOOFLOW_LINK_LOOPBACK},
	             {113, CUCKOOFLOW_LINK_LINUX_SLL}, {228, CUCKOOFLOW_LINK_IPV4},
	             {229, CUCKOOFLOW_LINK_IPV6},      {276, CUCKOOFLOW_LINK_LINUX_SLL2},
	             {9, CUCKOOFLOW_LINK_PPP},         {50, CUCKOOFLOW_LINK_PPP},
	             {104, CUCKOOFLOW_LINK_PPP},       {105, CUCKOOFLOW_LINK_IEEE802_11},
	             {127, CUCKOOFLOW_LINK_RADIOTAP},  {239, CUCKOOFLOW_LINK_NFLOG}};

	for (size_t i = 0; i < sizeof(links) / sizeof(*links); i++) {
		if (links[i].datalink == datalink) {
			*link = links[i].link;
			return true;
		}
	}
	return false;
}
