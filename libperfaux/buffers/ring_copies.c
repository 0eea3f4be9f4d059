// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "buffers/ring_copies.h"

#define MAX_CLAIMS 65536 /* for one buffer; then the older half goes */
#define MAX_COPY \
	(64 << 20) /* a larger one is cut, and loses up to a sync there */

struct claim_list {
	VEC(struct claim) claims;
};

/* One buffer's bytes up to .end, which are taken out an unbroken run at a time. */
struct copy {
	struct buffer *buffer;
	uint64_t end;
	uint8_t *bytes;
	uint64_t offset;
	size_t size, done;
	struct claim next; /* for the bytes from .done on */
};

static int remember(struct ring_copies *copies, uint64_t key,
		    const struct claim *claim)
{
	struct claim_list *list =
		table_need(&copies->claims, key, sizeof(*list));

	if (!list)
		return -ENOMEM;
	/* Offsets only grow, so one that does not is of another buffer. */
	if (list->claims.len &&
	    claim->offset < list->claims.at[list->claims.len - 1].end)
		list->claims.len = 0;
	if (list->claims.len == MAX_CLAIMS) {
		list->claims.len = MAX_CLAIMS / 2;
		memcpy(list->claims.at, list->claims.at + MAX_CLAIMS / 2,
		       MAX_CLAIMS / 2 * sizeof(*claim));
	}
	return vec_push(&list->claims, *claim) ? 0 : -ENOMEM;
}

int ring_copies_add(struct ring_copies *copies, const struct claim *claim,
		    bool per_cpu)
{
	copies->traits.interleaved = claim->traits.interleaved;
	copies->traits_known = true;
	if (claim->offset == claim->end)
		return 0;
	/* Until the first bytes come, nothing says whose the buffers are. */
	if (claim->cpu != PERFAUX_NONE &&
	    remember(copies, cpu_or_thread(claim->cpu, 0), claim))
		return -ENOMEM;
	return per_cpu ?
		       0 :
		       remember(copies, cpu_or_thread(PERFAUX_NONE, claim->tid),
				claim);
}

/* The buffer's claims that end after @offset. */
static size_t claims_after(const struct ring_copies *copies,
			   const struct buffer *buffer, uint64_t offset,
			   const struct claim **first)
{
	const struct claim_list *list = table_get(
		&copies->claims, cpu_or_thread(buffer->cpu, buffer->tid));
	size_t low = 0, high = list ? list->claims.len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->claims.at[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!list || low == list->claims.len)
		return 0;
	*first = &list->claims.at[low];
	return list->claims.len - low;
}

/* For bytes of which the records say nothing. */
static struct claim no_claim(const struct ring_copies *copies,
			     const struct buffer *buffer)
{
	const struct env *env = copies->env;
	struct claim claim = {
		.traits = copies->traits,
		.until = UINT64_MAX,
		.pid = PERFAUX_NONE,
		.tid = buffer->cpu == PERFAUX_NONE ? buffer->tid : PERFAUX_NONE,
		.cpu = PERFAUX_NONE,
		.joined = true,
	};

	if (!copies->traits_known && env->units.len)
		claim.traits = env->format->aux_traits(
			env->format->usual_aux_flags(&env->units.at[0].trace));
	claim.traits.lost_start = claim.traits.lost_end = true;
	return claim;
}

/*
 * What is known of the bytes from .done on. They end with the first claim that they
 * can be cut after; the ones up to that are joined.
 */
static struct claim next_claim(const struct ring_copies *copies,
			       const struct copy *copy)
{
	uint64_t start = copy->offset + copy->done;
	uint64_t end = copy->offset + copy->size;
	const struct claim *claim = NULL;
	size_t count = claims_after(copies, copy->buffer, start, &claim);
	struct claim joined = no_claim(copies, copy->buffer);

	/* Padding lies between claims, and anything else is another's trace. */
	if (count && claim->offset <= start + copies->env->format->padding(
						      copy->bytes + copy->done,
						      end - start)) {
		joined = *claim;
		joined.traits.lost_start |= claim->offset < start;
	}
	for (; count && claim->offset < end; count--, claim++) {
		joined.one_task &= claim->tid == joined.tid && claim->one_task;
		joined.until = claim->until;
		joined.thread_started_at = claim->thread_started_at;
		joined.emptying = claim->emptying;
		joined.end = min_u64(claim->end, end);
		joined.traits.lost_end = claim->traits.lost_end ||
					 claim->end > end;
		joined.traits.has_holes |= claim->traits.has_holes;
		if (claim->end >= end || claim->traits.lost_end ||
		    copies->env->format->can_restart(
			    copy->bytes, claim->end - copy->offset, copy->size,
			    claim->traits.interleaved))
			return joined;
		joined.joined = true;
	}
	joined.end = end;
	joined.until = UINT64_MAX;
	joined.one_task = false;
	joined.traits.lost_end = true;
	return joined;
}

static void copy_free(struct copy *copy)
{
	free(copy->bytes);
	free(copy);
}

/* Queues @copy for its next fragment, or frees it. Returns 0 or -ENOMEM. */
static int queue_copy(struct ring_copies *copies, struct copy *copy)
{
	struct buffer *buffer = copy->buffer;

	if (copy->done == copy->size) {
		if (!buffer->first || buffer_start(buffer) >= copy->end) {
			copy_free(copy);
			return 0;
		}
		free(copy->bytes);
		copy->offset = buffer_start(buffer);
		copy->done = 0;
		copy->bytes = buffer_take(
			buffer,
			copy->offset +
				min_u64(MAX_COPY, copy->end - copy->offset),
			&copy->size);
	}
	if (copy->bytes) {
		copy->next = next_claim(copies, copy);
		/* What has no time is not to hold back the rest of its buffer. */
		if (!order_push(&copies->open,
				copy->next.until == UINT64_MAX ?
					0 :
					copy->next.until,
				copy, 0))
			return 0;
	}
	copy_free(copy);
	return -ENOMEM;
}

int ring_copies_take(struct ring_copies *copies, struct buffer *buffer,
		     bool all)
{
	const struct claim *claims = NULL;
	size_t count = claims_after(copies, buffer, 0, &claims);
	struct copy *copy;

	if (!buffer->first || (!all && !count))
		return 0;
	copy = calloc(1, sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	copy->buffer = buffer;
	copy->end = all ? UINT64_MAX : claims[count - 1].end;
	return queue_copy(copies, copy);
}

int ring_copies_next(struct ring_copies *copies, struct fragment *fragment)
{
	struct order_item item;
	struct copy *copy;

	if (!order_pop_any(&copies->open, &item))
		return 0;
	copy = item.data;
	fragment->size = copy->next.end - copy->offset - copy->done;
	fragment->bytes = malloc(fragment->size);
	if (!fragment->bytes) {
		copy_free(copy);
		return -ENOMEM;
	}
	memcpy(fragment->bytes, copy->bytes + copy->done, fragment->size);
	copy->done += fragment->size;
	fragment_describe(fragment, copy->buffer, &copy->next);
	if (!queue_copy(copies, copy))
		return 1;
	free(fragment->bytes);
	return -ENOMEM;
}

void ring_copies_free(struct ring_copies *copies)
{
	table_for_each(slot, &copies->claims) {
		struct claim_list *list = slot->value;

		vec_free(&list->claims);
		free(list);
	}
	table_free(&copies->claims);
	vec_for_each(item, &copies->open.heap)
		copy_free(item->data);
	order_free(&copies->open);
}
