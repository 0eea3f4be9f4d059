// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "records/order.h"

static bool before(const struct order_item *a, const struct order_item *b)
{
	return a->time != b->time ? a->time < b->time : a->seq < b->seq;
}

int order_push(struct order *order, uint64_t time, void *data, uint64_t tag)
{
	struct order_item item = { time, order->seq++, data, tag }, *heap;
	size_t at = order->heap.len;

	if (!vec_reserve(&order->heap, at + 1))
		return -ENOMEM;
	order->heap.len++;
	heap = order->heap.at;
	for (; at && before(&item, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = item;
	order->newest = max_u64(order->newest, time);
	return 0;
}

void order_round(struct order *order)
{
	order->released = order->newest_last_round;
	order->newest_last_round = order->newest;
}

bool order_pop_any(struct order *order, struct order_item *item)
{
	struct order_item *heap = order->heap.at;
	size_t at = 0, child, len;

	if (!order->heap.len)
		return false;
	*item = heap[0];
	len = --order->heap.len;
	for (; (child = 2 * at + 1) < len; at = child) {
		child += child + 1 < len &&
			 before(&heap[child + 1], &heap[child]);
		if (!before(&heap[child], &heap[len]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[len];
	return true;
}

bool order_pop(struct order *order, struct order_item *item)
{
	return order->heap.len && order->heap.at[0].time <= order->released &&
	       order_pop_any(order, item);
}

void order_free(struct order *order)
{
	vec_free(&order->heap);
}
