/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The work that the kernel leaves to a card: checksums, and cutting a merged frame (GRO, TSO or
 * UDP's GSO) into the frames that a wire would carry. Both write to the frame, which starts at
 * an even address.
 */
#ifndef APP_OFFLOADS_H
#define APP_OFFLOADS_H

#include <linux/virtio_net.h>
#include <stdbool.h>
#include <stdint.h>

#define SEGMENT_HEADERS_MAX 256U
#define SEGMENT_LAYERS_MAX 3U

struct segmenter {
	uint8_t *payload; /* that is not yet in a segment */
	uint32_t left; /* 0 when the frame is used up */
	uint32_t made;
	uint32_t size; /* of the merged frame */
	struct virtio_net_hdr work;
	unsigned layers;
	uint16_t ip_offsets[SEGMENT_LAYERS_MAX]; /* the outermost first */
	uint16_t headers_size;
	uint8_t headers[SEGMENT_HEADERS_MAX];
};

/* These two return false if the frame does not agree with `work`. */
bool offload_checksum(uint8_t *frame, uint32_t size, const struct virtio_net_hdr *work);
bool segmenter_start(struct segmenter *self, uint8_t *frame, uint32_t size,
                     const struct virtio_net_hdr *work);

/* While any is `left`. The segment lies within the frame, and spoils the one before it. */
uint8_t *segmenter_next(struct segmenter *self, uint32_t *size);

#endif
