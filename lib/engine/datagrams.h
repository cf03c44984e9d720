/* SPDX-License-Identifier: BSD-3-Clause */
/* Under `stateful`, a datagram's later fragments share the fate of its first. */
#ifndef ENGINE_DATAGRAMS_H
#define ENGINE_DATAGRAMS_H

#include "engine/account.h"

/* For a burst that has `datagrams`: fills them in, and takes out the fragments that wait. */
void datagrams_defer(struct classification *work);
/* For packets that have their verdicts: notes the first fragments', and holds the rest to them. */
void datagrams_follow(struct classification *work, uint64_t packets);
/* For a later fragment, once the packets before it have their verdicts. */
bool datagrams_lost_first(struct classification *work, unsigned place);

#endif
