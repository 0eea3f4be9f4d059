// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "buffers/repeats.h"

/* The last that a CPU made. */
struct publication {
	uint64_t time;
	uint32_t sink; /* 0 if the kernel does not say */
	size_t size;
	uint8_t end[256];
};

static bool ends_alike(const struct publication *a, const struct publication *b)
{
	return a->size == b->size && !memcmp(a->end, b->end, sizeof(a->end));
}

/* A CPU's last publication may be its sink's last, unless a later one is known to be. */
static bool is_repeat(const struct repeats *repeats, const struct claim *claim,
		      const struct publication *new)
{
	uint64_t other_start = claim->emptying.other_started_at;
	uint64_t latest = 0, alike = 0;
	bool found = false;

	table_for_each(slot, &repeats->last) {
		const struct publication *old = slot->value;
		/* With the sink to itself, a thread may well do the very same thing twice. */
		bool contended =
			slot->key != claim->cpu ||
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
		  const struct claim *claim, const uint8_t *bytes, size_t size)
{
	const struct cpu_unit *unit = env_unit(env, claim->cpu);
	struct publication new = { .time = claim->until,
				   .sink = unit ? unit->sink : 0,
				   .size = size };
	struct publication *last = table_get(&repeats->last, claim->cpu);
	size_t kept = min_u64(size, sizeof(new.end));
	bool repeat;

	memcpy(new.end, bytes + size - kept, kept);
	repeat = is_repeat(repeats, claim, &new);
	if (!last) {
		last = malloc(sizeof(*last));
		if (!last || table_put(&repeats->last, claim->cpu, last)) {
			free(last);
			return -ENOMEM;
		}
	}
	*last = new;
	return repeat;
}

void repeats_free(struct repeats *repeats)
{
	table_for_each(slot, &repeats->last)
		free(slot->value);
	table_free(&repeats->last);
}
