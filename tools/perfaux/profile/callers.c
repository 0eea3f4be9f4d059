// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * A frame-pointer callchain skips the caller of any function that has no frame
 * record at the time: a leaf, one in its prologue or epilogue, or one built
 * without them. The calls still open in the window are exact, and fill such
 * holes. Beyond them, a caller is certain only if the code shows that it is.
 */
#include "callers.h"

struct join {
	struct window *window;
	struct places *places;
	const uint64_t *next, *end; /* what is left of the callchain */
	bool traced; /* so it has no holes */
	struct place callee; /* the outermost frame so far */
	bool interrupted; /* and whether that is not in a call */
};

static void add_frame(struct join *join, struct place place)
{
	const struct place_list *stack = &join->window->stack;

	join->interrupted = !stack->len || in_kernel(join->callee.address) !=
						   in_kernel(place.address);
	join->callee = place;
	place_list_add(&join->window->stack, place);
}

/* A call that never returns may be the last instruction of its function. */
static struct site *callee_site(const struct join *join)
{
	return site_of(join->places,
		       place_plus(join->callee, join->interrupted ? 0 : -4));
}

static enum frame_record callee_record(const struct join *join)
{
	const struct elf_view *elf = &join->callee.binary->elf;
	uint64_t offset = join->callee.offset;
	struct site *site;

	if (join->traced)
		return RECORD_IN_PLACE;
	site = callee_site(join);
	if (!elf->a64 || !site->symbol)
		return RECORD_UNSURE;
	if (join->interrupted) {
		if (!site->record_at)
			site->record_at =
				1 + a64_record_at(elf, site->function, offset);
		return site->record_at - 1;
	}
	if (!site->record_in_call)
		site->record_in_call =
			1 + a64_record_in_call(elf, site->function, offset);
	return site->record_in_call - 1;
}

static bool calls_callee(const struct join *join, struct place caller)
{
	const struct site *site = callee_site(join);

	return caller.binary == join->callee.binary && site->symbol &&
	       a64_called(&caller.binary->elf, caller.offset, site->function);
}

/* Returns false if the callchain contradicts the window, or has lost its way. */
static bool add_open_calls(struct join *join)
{
	const struct place_list *open = &join->window->open;
	int skipped = 0;

	for (size_t i = open->len; i--;) {
		if (join->next < join->end) {
			if (*join->next == open->at[i].address) {
				join->next++;
				skipped = 0;
			} else if (callee_record(join) == RECORD_IN_PLACE ||
				   ++skipped > 1) {
				return false;
			}
		}
		add_frame(join, open->at[i]);
	}
	return true;
}

static void add_outer_frames(struct join *join, bool certain)
{
	while (join->next < join->end) {
		struct place caller = place_of(join->places, *join->next++);
		enum frame_record record = callee_record(join);

		if (!join->traced && calls_callee(join, caller))
			record = RECORD_IN_PLACE;
		if (record == RECORD_ABSENT)
			place_list_add(&join->window->stack,
				       place_of(join->places, 0));
		certain &=
			record == RECORD_IN_PLACE &&
			(join->traced ||
			 a64_follows_call(&caller.binary->elf, caller.offset));
		if (certain)
			place_list_add(&join->window->callers, caller);
		add_frame(join, caller);
	}
}

static void start(struct join *join, const struct perfaux_sample *sample,
		  size_t leaf)
{
	join->window->stack.len = 0;
	join->next = sample->callchain;
	do {
		add_frame(join, place_of(join->places, *join->next++));
	} while (join->next <= sample->callchain + leaf);
}

void callers_join(struct window *window, struct places *places,
		  const struct perfaux_sample *sample, ssize_t leaf)
{
	struct join join = {
		.window = window,
		.places = places,
		.end = sample->callchain + sample->nr_callchain,
		.traced = sample->flags & PERFAUX_SAMPLE_F_TRACED_CALLCHAIN,
	};
	bool joined = false;

	window->stack.len = 0;
	if (!sample->nr_callchain) {
		add_frame(&join, place_of(places, sample->ip));
		return;
	}
	if (leaf >= 0) {
		start(&join, sample, leaf);
		joined = add_open_calls(&join);
	}
	if (!joined)
		start(&join, sample, 0);
	add_outer_frames(&join, joined);
}
