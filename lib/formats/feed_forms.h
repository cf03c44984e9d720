/* SPDX-License-Identifier: BSD-3-Clause */
/* The well-known feeds that publish more than an address a line: DShield's and Tor's. */
#ifndef FORMATS_FEED_FORMS_H
#define FORMATS_FEED_FORMS_H

/* Cuts such a line down to its entry, in place, or to "" if it has none. Others stay as they are.
 */
char *feed_entry_of(char *line);

#endif
