/* SPDX-License-Identifier: BSD-3-Clause */
/* The most bytes of a packet that a trace copies. The client asks for as many. */
#ifndef APP_TRACE_SNAP_LENGTH_H
#define APP_TRACE_SNAP_LENGTH_H

#define TRACE_SNAP_LENGTH 2048U

#endif
