/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libcuckoo at its fastest for one thread: sized in advance, on our huge pages, with the counters
 * beside the key, and locked once instead of for each lookup. It has no burst lookup.
 */
#include "libcuckoo_map.h"

#include <array>
#include <cstring>
#include <libcuckoo/cuckoohash_map.hh>

extern "C" {
#include "memory/huge_pages.h"
}

namespace
{

using key = std::array<uint64_t, 2>;

struct counters {
	uint64_t packets;
	uint64_t bytes;
	uint64_t last;
	bool drops;
};

struct key_hash {
	size_t operator()(const key &words) const
	{
		__uint128_t product = __uint128_t(words[0] ^ 0x9e3779b97f4a7c15U) *
		                      (words[1] ^ 0xbf58476d1ce4e5b9U);

		return size_t(product >> 64) ^ size_t(product);
	}
};

struct key_equal {
	bool operator()(const key &a, const key &b) const
	{
		return ((a[0] ^ b[0]) | (a[1] ^ b[1])) == 0;
	}
};

template <class T> struct huge_pages {
	using value_type = T;

	huge_pages() = default;
	template <class U> huge_pages(const huge_pages<U> &)
	{
	}

	T *allocate(size_t count)
	{
		void *block =
			huge_page_allocator(NUMA_NODE_ANY).allocate(nullptr, count * sizeof(T));

		if (!block)
			throw std::bad_alloc();
		return static_cast<T *>(block);
	}

	void deallocate(T *block, size_t count)
	{
		huge_page_allocator(NUMA_NODE_ANY).release(nullptr, block, count * sizeof(T));
	}

	bool operator==(const huge_pages &) const
	{
		return true;
	}
	bool operator!=(const huge_pages &) const
	{
		return false;
	}
};

using flow_map = libcuckoo::cuckoohash_map<key, counters, key_hash, key_equal,
                                           huge_pages<std::pair<const key, counters>>>;

key key_at(const void *bytes)
{
	key words;

	std::memcpy(words.data(), bytes, sizeof(words));
	return words;
}

} // namespace

struct libcuckoo_map {
	flow_map map;
	flow_map::locked_table locked;

	explicit libcuckoo_map(size_t flows) : map(flows), locked(map.lock_table())
	{
	}
};

libcuckoo_map *libcuckoo_map_create(size_t flows)
{
	try {
		return new libcuckoo_map(flows);
	} catch (const std::exception &) {
		return nullptr;
	}
}

bool libcuckoo_map_add(libcuckoo_map *map, const void *bytes, bool drops)
{
	try {
		return map->locked.insert(key_at(bytes), counters{0, 0, 0, drops}).second;
	} catch (const std::exception &) {
		return false;
	}
}

void libcuckoo_map_destroy(libcuckoo_map *map)
{
	delete map;
}

uint64_t libcuckoo_map_take(libcuckoo_map *map, const uint8_t *keys, uint64_t time, uint32_t bytes,
                            uint64_t *drops)
{
	const auto end = map->locked.end();
	uint64_t hits = 0;

	*drops = 0;
	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++) {
		auto found = map->locked.find(key_at(keys + i * sizeof(key)));

		if (found == end)
			continue;
		found->second.packets++;
		found->second.bytes += bytes;
		found->second.last = std::max(found->second.last, time);
		hits |= uint64_t(1) << i;
		*drops |= uint64_t(found->second.drops) << i;
	}
	return hits;
}
