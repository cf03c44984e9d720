/* SPDX-License-Identifier: BSD-3-Clause */
/* The well-known feeds that publish more than an address a line: DShield, Tor and dataplane.org. */
#ifndef FORMATS_FEED_FORMS_H
#define FORMATS_FEED_FORMS_H

/* Cuts such a line down to its entry, in place, or to "" if it has none. Others stay as they are.
 */
char *feed_entry_of(char *line);

/* The same for a row of dataplane.org's, whose names may have # and ;. NULL for any other line. */
char *feed_dataplane_entry(char *copy, const char *line);

#endif
