// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "slices/interrupts.h"

static bool may_hide_exceptions(const struct perfaux_element *e)
{
	/* With no code, Intel PT gives one of these after each system call. */
	if (is_gap(e, PERFAUX_GAP_UNKNOWN) && e->flags & GAP_F_BLAMELESS)
		return e->size > DROP_32_BIT;
	return e->kind == PERFAUX_GAP && !has_pc(e) &&
	       !is_gap(e, PERFAUX_GAP_TRACE_ON);
}

static bool waited_for_sync(const struct byte_account *account)
{
	vec_for_each(count, &account->counts) {
		if (count->reason.status == PERFAUX_NO_SYNC && count->bytes)
			return true;
	}
	return false;
}

static void leave_last(struct interrupts *interrupts, uint64_t pc)
{
	struct interrupt *last = &interrupts->list.at[interrupts->list.len - 1];

	last->runs_on = !interrupts->synced;
	last->returns = pc == last->addr;
	interrupts->in_last = false;
}

int interrupts_scan(struct interrupts *interrupts,
		    const struct trace_unit *unit,
		    const struct perfaux_element *elements, size_t count)
{
	/* Such a unit needs no sync to start again. */
	bool marks_restarts = unit_traits(unit).marks_restarts;

	for (const struct perfaux_element *e = elements; count--; e++) {
		uint32_t tid = element_tid(e, unit);
		bool in_user = has_pc(e) && !is_kernel(e->value);

		if (tid != PERFAUX_NONE)
			interrupts->tid = tid;
		if (may_hide_exceptions(e))
			interrupts->complete = false;
		if (in_user && interrupts->in_last)
			leave_last(interrupts, e->value);
		interrupts->synced |= e->kind == PERFAUX_SYNC;
		interrupts->nr_exceptions += e->kind == PERFAUX_EXCEPTION;
		if (e->kind != PERFAUX_EXCEPTION || !in_user ||
		    !exceptions_have(interrupts->wanted, e->detail))
			continue;
		if (!vec_push(&interrupts->list,
			      (struct interrupt){
				      .addr = e->value,
				      .number = interrupts->nr_exceptions,
				      .tid = interrupts->tid,
				      .kind = e->detail,
			      }))
			return -ENOMEM;
		interrupts->in_last = !marks_restarts;
		interrupts->synced = false;
	}
	return 0;
}

int source_list_interrupts(struct decoders *decoders,
			   const struct trace_source *source,
			   struct interrupts *out, struct decoded *scratch,
			   struct perfaux_error *err)
{
	const uint8_t *bytes = source->trace.bytes.at;
	size_t left = source->trace.bytes.len;
	int ret = decoders_start_source(decoders, source, 0, scratch, err);

	out->list.len = out->nr_exceptions = out->tid = 0;
	out->in_last = false;
	out->nr_hidden = source->unit.format->unsynced_exceptions(
		bytes, left, out->wanted ?: EXCEPTIONS_ALL);
	out->complete = !source->trace.breaks.len;
	while (!ret && left && out->complete) {
		size_t size = min_u64(left, SLICE_SIZE);

		left -= size;
		ret = decoded_clear(scratch, err) ?:
			      decoders_feed(decoders, NULL, bytes, size, !left,
					    scratch, err);
		if (!ret &&
		    interrupts_scan(out, &source->unit, scratch->elements.at,
				    scratch->elements.len))
			ret = fail_nomem(err);
		/* A decoder may need no sync where the unit started. */
		if (bytes == source->trace.bytes.at &&
		    source->unit.format->expect_start &&
		    scratch->elements.len && !waited_for_sync(&scratch->bytes))
			out->nr_hidden = 0;
		bytes += size;
	}
	return ret;
}
