// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "window/payload.h"

struct unit_decoder {
	struct perfaux_unit unit;
	struct decoder *decoder;
};

/*
 * A payload has no timestamps, so when a mapping has changed since the window
 * began, its trace cannot be dated against the change. But a thread changes its
 * mappings in a system call. These say how many of the window's exceptions come
 * before code is certainly what is mapped now.
 */
struct certainty {
	size_t all; /* any user code */
	size_t remapped; /* code that the thread itself put in other code's place */
};

struct payload_decoder {
	enum perfaux_backend backend;
	struct logger log;
	struct code_finder finder;
	struct block_cache *cache;
	VEC(struct unit_decoder) decoders;
	struct elements elements;

	const struct payload *payload;
	const struct anchor *anchor;
	struct certainty certain;
	size_t counted,
		exceptions; /* so many among the first .counted elements */
};

int elements_grow(struct elements *elements)
{
	return vec_reserve(elements, elements->len + ELEMENTS_ROOM) ? 0 :
								      -ENOMEM;
}

struct payload_decoder *payload_decoder_new(const struct perfaux_opts *opts,
					    const struct logger *log)
{
	struct payload_decoder *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return NULL;
	pd->backend = opts->backend;
	if (log)
		pd->log = *log;
	pd->finder.fallback = opts->code;
	pd->finder.arg = opts->arg;
	pd->elements.make_room = elements_grow;
	return pd;
}

void payload_decoder_free(struct payload_decoder *pd)
{
	if (!pd)
		return;
	vec_for_each(known, &pd->decoders)
		decoder_free(known->decoder);
	vec_free(&pd->decoders);
	vec_free(&pd->elements);
	if (pd->cache)
		block_cache_free(pd->cache);
	free(pd);
}

static bool before_exception(struct payload_decoder *pd, size_t number)
{
	while (pd->exceptions < number && pd->counted < pd->elements.len)
		pd->exceptions += pd->elements.at[pd->counted++].kind ==
				  PERFAUX_EXCEPTION;
	return pd->exceptions < number;
}

static int find_code(void *arg, const struct perfaux_context *context,
		     uint64_t addr, struct perfaux_code *code)
{
	struct payload_decoder *pd = arg;
	const struct anchor *anchor = pd->anchor;
	uint32_t tid = context_tid(context, pd->payload->unit.trcconfigr);
	const struct space *space = anchor->space;
	const struct mapping *map;
	uint32_t pid = anchor->pid;

	if (is_kernel(addr)) {
		space = anchor->kernel;
	} else if (tid && tid != PERFAUX_NONE && tid != anchor->tid &&
		   anchor->tid != PERFAUX_NONE) {
		const struct tasks *tasks = pd->payload->tasks;
		const struct thread *other = tasks ? tasks_thread(tasks, tid) :
						     NULL;

		if (!other)
			return 0;
		pid = other->process->pid;
		space = other->process->space;
		if (space && space->born > anchor->previous_time)
			return 0;
	} else {
		tid = anchor->tid;
		if (before_exception(pd, pd->certain.all))
			return 0;
	}

	map = space_find(space, addr);
	if (map && map->since > anchor->previous_time &&
	    (tid != anchor->tid || map->tid != tid ||
	     before_exception(pd, pd->certain.remapped)))
		return 0;
	return code_lookup(&pd->finder, map, context, pid, addr, code);
}

static int decoder_for(struct payload_decoder *pd,
		       const struct perfaux_unit *unit,
		       struct decoder **decoder, struct perfaux_error *err)
{
	struct decoder_config config = {
		.units = unit,
		.nr_units = 1,
		.backend = pd->backend,
		.code = find_code,
		.arg = pd,
		.log = pd->log,
	};
	int ret;

	vec_for_each(known, &pd->decoders) {
		*decoder = known->decoder;
		if (!memcmp(&known->unit, unit, sizeof(*unit)))
			return 0;
	}
	if (!pd->cache)
		pd->cache = block_cache_new();
	if (!pd->cache || !vec_reserve(&pd->decoders, pd->decoders.len + 1))
		return fail_nomem(err);
	config.cache = pd->cache;
	ret = decoder_new(decoder, &config, err);
	if (!ret)
		pd->decoders.at[pd->decoders.len++] =
			(struct unit_decoder){ *unit, *decoder };
	return ret;
}

static int decode(struct payload_decoder *pd, struct decoder *decoder,
		  struct certainty certain, struct perfaux_error *err)
{
	int ret;

	pd->certain = certain;
	pd->elements.len = pd->counted = pd->exceptions = 0;
	if (elements_grow(&pd->elements))
		return fail_nomem(err);
	ret = decoder_feed(decoder, pd->payload->bytes, pd->payload->size,
			   &pd->elements, err);
	if (!ret)
		ret = decoder_finish(decoder, &pd->elements, err);
	if (!ret && pd->finder.out_of_memory)
		return fail_nomem(err);
	return ret;
}

/* Reads the exceptions of a window that was decoded with no user code. */
static struct certainty survey(const struct payload_decoder *pd, bool strangers)
{
	const struct anchor *anchor = pd->anchor;
	const struct perfaux_element *call = NULL;
	struct certainty certain = { 0 };
	size_t count = 0, last_entry = 0, previous_entry = 0, exec = 0;

	vec_for_each(e, &pd->elements) {
		count += e->kind == PERFAUX_EXCEPTION;
		if (!has_pc(e) || is_kernel(e->value))
			continue;
		/* A call that comes back is not the exec. */
		if (call && e->value != call->value)
			exec = certain.remapped;
		call = NULL;
		if (e->kind != PERFAUX_EXCEPTION)
			continue;
		previous_entry = last_entry;
		last_entry = count;
		if (e->detail == PERFAUX_EXCEPTION_CALL) {
			call = e;
			certain.remapped = count;
		}
	}
	if (anchor->space && anchor->space->born > anchor->previous_time)
		certain.all = call ? certain.remapped : exec;
	if (strangers)
		certain.all = max_u64(certain.all, previous_entry);
	return certain;
}

bool payload_is_empty(const uint8_t *bytes, size_t size)
{
	/* The zeros come first, so the last byte usually tells. */
	return !size ||
	       (!bytes[size - 1] && !memcmp(bytes, bytes + 1, size - 1));
}

int payload_decode(struct payload_decoder *pd, const struct payload *payload,
		   const struct anchor *anchor, struct window *window,
		   struct perfaux_error *err)
{
	const struct perfaux_context any = { .context_id = 1, .vmid = 1 };
	uint32_t config = payload->unit.trcconfigr;
	/* Read with our code, another task's calls would spoil the return stack. */
	bool strangers = anchor->shared && config & TRCCONFIGR_RS &&
			 context_tid(&any, config) == PERFAUX_NONE;
	struct certainty certain = { 0 };
	struct decoder *decoder;
	int ret;

	*window = (struct window){ 0 };
	if (payload_is_empty(payload->bytes, payload->size)) {
		window->limit.status = PERFAUX_NO_TRACE;
		return 0;
	}
	ret = decoder_for(pd, &payload->unit, &decoder, err);
	if (ret)
		return ret;

	pd->payload = payload;
	pd->anchor = anchor;
	if (strangers ||
	    (anchor->space && anchor->space->changed > anchor->previous_time)) {
		ret = decode(pd, decoder,
			     (struct certainty){ SIZE_MAX, SIZE_MAX }, err);
		if (ret)
			return ret;
		certain = survey(pd, strangers);
	}
	ret = decode(pd, decoder, certain, err);
	if (ret)
		return ret;
	window->at = pd->elements.at;
	window->len = pd->elements.len;
	if (!window->len)
		window->limit.status = PERFAUX_NO_SYNC;
	return 0;
}

/* Why a window that has trace does not end at its sample. */
static enum perfaux_status why_unpinned(const struct window *window)
{
	for (size_t i = window->len; i--;) {
		const struct perfaux_element *e = &window->at[i];

		if (is_gap(e, PERFAUX_GAP_CORRUPT) ||
		    is_gap(e, PERFAUX_GAP_OVERFLOW))
			return PERFAUX_CORRUPT;
		if (has_pc(e) && !is_kernel(e->value))
			return PERFAUX_NO_MATCH;
		if (is_interrupt(e))
			return PERFAUX_NO_MATCH;
	}
	/* The only sync comes after the interrupt. */
	return PERFAUX_NO_SYNC;
}

bool payload_cut(struct window *window, const struct payload *payload,
		 const struct anchor *anchor)
{
	if (!window->len)
		return false;
	if (!window_pin(window, anchor->ip)) {
		window->limit.status = why_unpinned(window);
		return false;
	}
	return window_trim(window, anchor, payload->unit.trcconfigr,
			   PERFAUX_NONE);
}
