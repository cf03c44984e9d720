/* SPDX-License-Identifier: BSD-3-Clause */
/* A few link types have fields in their file's byte order, which changes when we write them. */
#ifndef APP_CAPTURE_HOST_ORDER_H
#define APP_CAPTURE_HOST_ORDER_H

#include <cuckooflow.h>

/* For a frame from a file of the other byte order. */
void frame_to_host_order(enum cuckooflow_link link, uint8_t *frame, uint32_t size);

#endif
