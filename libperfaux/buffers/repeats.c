// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "buffers/repeats.h"

#define END_SIZE 256
/* After an overflow the driver writes a barrier over the start of what is left. */
#define BARRIER_SIZE 16

/* The last that a CPU made. */
struct publication {
	uint64_t time;
	uint32_t cpu; /* PERFAUX_NONE if it has no trace unit of its own */
	uint32_t sink; /* 0 if the kernel does not say */
	size_t size;
	bool lost_start; /* so the sink may have held more */
	uint8_t end[END_SIZE]; /* its last bytes, after any zeros */
};

/* How many of its last bytes are as the sink had them. */
static size_t end_size(const struct publication *p)
{
	size_t barrier = p->lost_start ? min_u64(p->size, BARRIER_SIZE) : 0;

	return min_u64(p->size - barrier, END_SIZE);
}

static bool ends_alike(const struct publication *a, const struct publication *b)
{
	size_t size = min_u64(end_size(a), end_size(b));

	return (a->size == b->size || a->lost_start || b->lost_start) && size &&
	       !memcmp(a->end + END_SIZE - size, b->end + END_SIZE - size,
		       size);
}

/* A CPU's last publication may be its sink's last, unless a later one is known to be. */
static bool is_repeat(const struct repeats *repeats,
		      const struct publication *new, uint64_t other_start)
{
	uint64_t latest = 0, alike = 0;
	bool found = false;

	table_for_each(slot, &repeats->last) {
		const struct publication *old = slot->value;
		/* With the sink to itself, a thread may well do the very same thing twice. */
		bool contended =
			old->cpu != new->cpu ||
			(other_start && other_start + EMPTYING_NS >= old->time);

		if (old->sink != new->sink)
			continue;
		latest = max_u64(latest, old->time);
		if (contended && ends_alike(old, new)) {
			alike = max_u64(alike, old->time);
			found = true;
		}
	}
	return found && (!new->sink || alike == latest);
}

int repeats_check(struct repeats *repeats, const struct env *env,
		  const struct fragment *fragment)
{
	const struct cpu_unit *unit = env_unit(env, fragment->cpu);
	struct publication new = {
		.time = fragment->until,
		.cpu = unit ? unit->cpu : PERFAUX_NONE,
		.sink = unit ? unit->sink : 0,
		.size = fragment->size,
		.lost_start = fragment->traits.lost_start,
	};
	struct publication *last;
	size_t kept = min_u64(new.size, END_SIZE);
	bool repeat;

	/* No AUX record published it, so nothing says which came first. */
	if (fragment->until == UINT64_MAX && fragment->joined)
		return 0;
	memcpy(new.end + END_SIZE - kept, fragment->bytes + new.size - kept,
	       kept);
	repeat = is_repeat(repeats, &new, fragment->emptying.other_started_at);
	last = table_need(&repeats->last, new.cpu, sizeof(*last));
	if (!last)
		return -ENOMEM;
	*last = new;
	return repeat;
}

void repeats_free(struct repeats *repeats)
{
	table_free_with_values(&repeats->last);
}
