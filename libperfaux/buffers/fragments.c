// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <string.h>
#include "buffers/buffer.h"
#include "buffers/fragments.h"
#include "buffers/repeats.h"
#include "buffers/ring_copies.h"
#include "image/tasks.h"

/* Bytes that wait for something other than their AUX record. */
#define MAX_WAITING (64 << 20)
#define MAX_HELD (2ULL << 30)
/* Claims that may queue up behind one whose bytes have not come. */
#define MAX_QUEUED 65536
/* With no times, another thread's ring may be read so many records later. */
#define UNTIMED_SLACK 4096
/* So many claims of other CPUs may come between a claim and the sample that made it. */
#define MAX_BEFORE_PAUSE 64
/* Copies of rings are read this often, before their threads are forgotten. */
#define MAX_EXITS (NR_EXITED / 2)

struct fragments {
	const struct env *env;
	struct byte_account *dropped;
	struct table buffers;
	struct claims claims;
	VEC(struct claim) queue;
	size_t queue_head;
	uint64_t claimed; /* bytes, by all that have been in the queue */
	struct ring_copies copies;
	struct repeats repeats;

	uint64_t now; /* the latest time in any record */
	uint64_t missing_at; /* of the last claim whose bytes are not all here */
	size_t nr_events; /* that have been looked at */
	bool timed, per_thread;
	bool has_frames; /* some claim was of a shared sink */
	const struct buffer *latest; /* to have been given bytes */
	bool overfull; /* a buffer may have MAX_WAITING that are overdue */
	size_t nr_exits; /* since the copies of rings were last read */
	uint64_t missing_bytes, truncations, with_holes;
};

struct fragments *fragments_new(const struct env *env,
				struct byte_account *dropped)
{
	struct fragments *fragments = calloc(1, sizeof(*fragments));

	if (!fragments)
		return NULL;
	fragments->env = fragments->claims.env = fragments->copies.env = env;
	fragments->claims.sinks.env = env;
	fragments->dropped = dropped;
	return fragments;
}

void fragments_free(struct fragments *fragments)
{
	if (!fragments)
		return;
	table_for_each(slot, &fragments->buffers)
		buffer_free(slot->value);
	table_free(&fragments->buffers);
	claims_free(&fragments->claims);
	ring_copies_free(&fragments->copies);
	repeats_free(&fragments->repeats);
	vec_free(&fragments->queue);
	free(fragments);
}

static int add_bytes(struct fragments *fragments, const struct record *record,
		     struct perfaux_error *err)
{
	const struct perf_record_auxtrace *whole = (const void *)record->header;
	uint64_t key = cpu_or_thread(record->cpu, record->tid);
	struct buffer *buffer = table_get(&fragments->buffers, key);

	if (!buffer) {
		buffer = table_need(&fragments->buffers, key, sizeof(*buffer));
		if (!buffer)
			return fail_nomem(err);
		buffer->cpu = record->cpu;
		buffer->tid = record->tid;
	}
	fragments->per_thread = record->cpu == PERFAUX_NONE;
	fragments->claims.per_cpu = !fragments->per_thread;
	if (buffer->held + record->trace.size > MAX_HELD)
		return fail(
			err, -EFBIG,
			"one buffer has over %llu MiB of trace that no AUX record has published",
			MAX_HELD >> 20);
	if (fragments->env->offsets_wrap ?
		    buffer_add_copy(buffer, &record->trace,
				    record->trace.offset == whole->offset,
				    fragments->dropped) :
		    buffer_add(buffer, &record->trace, fragments->dropped))
		return fail_nomem(err);
	/* A large record comes in pieces. */
	if (record->trace.offset == whole->offset) {
		buffer->newest[1] = buffer->newest[0];
		buffer->newest[0] = 0;
	}
	buffer->newest[0] += record->trace.size;
	fragments->latest = buffer;
	fragments->overfull |= buffer_overdue(buffer) >= MAX_WAITING;
	return 0;
}

static int add_claim(struct fragments *fragments, struct claim *claim)
{
	/* Nor do the AUX records count laps, so they claim no bytes that we can find. */
	if (claim->overwritten && fragments->env->offsets_wrap)
		return 0;
	if (claim->overwritten)
		return ring_copies_add(&fragments->copies, claim,
				       fragments->claims.per_cpu);
	if (claim->offset == claim->end)
		return 0;
	fragments->claimed += claim->end - claim->offset;
	claim->claimed_through = fragments->claimed;
	fragments->has_frames |= claim->traits.interleaved;
	fragments->with_holes += claim->traits.has_holes;
	if (fragments->queue_head > fragments->queue.len / 2) {
		fragments->queue.len -= fragments->queue_head;
		memmove(fragments->queue.at,
			fragments->queue.at + fragments->queue_head,
			fragments->queue.len * sizeof(*claim));
		fragments->queue_head = 0;
	}
	return vec_push(&fragments->queue, *claim) ? 0 : -ENOMEM;
}

/*
 * A pause empties a shared sink before its sample is timed. So if that sample is the
 * next thing that the publisher does, the claim reaches up to it.
 */
static void follow_claim(struct fragments *fragments,
			 const struct record *record)
{
	size_t count = min_u64(fragments->queue.len - fragments->queue_head,
			       MAX_BEFORE_PAUSE);

	for (size_t i = 1; i <= count; i++) {
		struct claim *claim =
			&fragments->queue.at[fragments->queue.len - i];

		if (claim->tid != record->tid ||
		    (claim->cpu != record->cpu && claim->cpu != PERFAUX_NONE &&
		     record->cpu != PERFAUX_NONE))
			continue;
		if (!claim->followed && claim->traits.interleaved &&
		    record->type == PERF_RECORD_SAMPLE &&
		    claim->until <= record->time) {
			claim->until = record->time;
			claim->ends_at_pause = true;
		}
		claim->followed = true;
		return;
	}
}

int fragments_update(struct fragments *fragments, const struct record *record,
		     struct perfaux_error *err)
{
	const struct env *env = fragments->env;
	struct claim claim;
	int ret;

	for (; fragments->nr_events < env->events.len; fragments->nr_events++) {
		const struct event *event =
			env->events.at[fragments->nr_events];
		const struct perf_attr *attr = &event->attr;

		fragments->timed |= !!(attr->sample_type & PERF_SAMPLE_TIME);
		fragments->claims.shows_switches |= attr->context_switch;
		fragments->claims.sinks.has_pauses |= attr->aux_pause;
		fragments->claims.sinks.cpu_wide |=
			event->cpu_wide && attr->type == env->trace_pmu;
	}
	if (record->type == PERF_RECORD_AUXTRACE)
		return add_bytes(fragments, record, err);
	fragments->now = max_u64(fragments->now, record->time);
	fragments->nr_exits += record->type == PERF_RECORD_EXIT;
	if (fragments->has_frames &&
	    (record->type == PERF_RECORD_ITRACE_START ||
	     (record->type == PERF_RECORD_SAMPLE && record->event &&
	      record->event->attr.aux_pause)))
		follow_claim(fragments, record);
	if (record->type == PERF_RECORD_AUX)
		fragments->truncations +=
			!!(record->aux.flags & PERF_AUX_FLAG_TRUNCATED);
	ret = claims_update(&fragments->claims, record, &claim);
	if (ret > 0)
		ret = add_claim(fragments, &claim);
	return ret ? fail_nomem(err) : 0;
}

/* A recorder may drop trace and keep its AUX record. The claims behind it then wait. */
static bool bytes_may_come(const struct fragments *fragments,
			   const struct claim *claim)
{
	return fragments->claimed - claim->claimed_through < MAX_WAITING ||
	       !fragments->latest || !buffer_overdue(fragments->latest);
}

static bool must_wait(const struct fragments *fragments,
		      const struct claim *claim, const struct buffer *buffer,
		      enum input_state input)
{
	if (input == INPUT_ENDED ||
	    fragments->queue.len - fragments->queue_head >= MAX_QUEUED)
		return false;
	if (!buffer || buffer->received < claim->end)
		return bytes_may_come(fragments, claim);
	if (input == INPUT_IDLE)
		return false;
	/* With no time, it has come ahead of the records that have one. */
	if (claim->until == UINT64_MAX)
		return fragments->claimed - claim->claimed_through <
		       MAX_WAITING;
	if (fragments->timed)
		return fragments->now - claim->until <= FRAGMENT_SLACK_NS;
	return fragments->now - claim->until <= UNTIMED_SLACK &&
	       buffer->held < MAX_WAITING;
}

void fragment_describe(struct fragment *fragment, const struct buffer *buffer,
		       const struct claim *claim)
{
	bool per_cpu = buffer->cpu != PERFAUX_NONE;

	fragment->traits = claim->traits;
	fragment->per_cpu = per_cpu;
	fragment->buffer_tid = per_cpu ? PERFAUX_NONE : buffer->tid;
	fragment->pid = claim->pid;
	fragment->tid = claim->tid;
	fragment->cpu = per_cpu ? buffer->cpu : claim->cpu;
	fragment->since = per_cpu ? claim->since_on_cpu :
				    claim->since_in_thread;
	fragment->until = claim->until;
	fragment->thread_started_at = claim->thread_started_at;
	fragment->emptying = claim->emptying;
	fragment->ends_at_pause = claim->ends_at_pause;
	fragment->one_task = claim->one_task;
	fragment->joined = claim->joined;
}

/* Takes the claim's bytes up to a hole, and leaves the rest of it. Returns 1 if any. */
static int take_claimed(struct fragments *fragments, struct claim *claim,
			struct buffer *buffer, struct fragment *fragment)
{
	const struct reason unpublished = {
		.status = PERFAUX_NOT_DECODED,
		.detail = "the AUX record that published it is lost",
	};
	const struct reason holes = {
		.status = PERFAUX_CORRUPT,
		.detail = "the kernel says that it has gaps inside",
	};
	const struct trace_format *format = fragments->env->format;
	uint64_t start;

	buffer->published = true;
	buffer_drop(buffer, claim->offset, format, unpublished,
		    fragments->dropped);
	if (!buffer->first || (start = buffer_start(buffer)) >= claim->end)
		return 0;
	/* What follows a hole in interleaved trace may not even start on a frame. */
	if (claim->traits.has_holes ||
	    (claim->traits.interleaved && start > claim->offset)) {
		uint64_t held = buffer->held;

		buffer_drop(buffer, claim->end, format, holes,
			    fragments->dropped);
		claim->offset += min_u64(held - buffer->held,
					 claim->end - claim->offset);
		return 0;
	}

	fragment->bytes = buffer_take(buffer, claim->end, &fragment->size);
	if (!fragment->bytes)
		return -ENOMEM;
	fragments->missing_bytes += start - claim->offset;
	fragment_describe(fragment, buffer, claim);
	fragment->traits.lost_start |= start > claim->offset;
	claim->offset = start + fragment->size;
	fragment->traits.lost_end |= claim->offset < claim->end;
	return 1;
}

static int next_claimed(struct fragments *fragments, enum input_state input,
			struct fragment *fragment)
{
	while (fragments->queue_head < fragments->queue.len) {
		struct claim *claim =
			&fragments->queue.at[fragments->queue_head];
		uint32_t cpu = fragments->per_thread ? PERFAUX_NONE :
						       claim->cpu;
		struct buffer *buffer = table_get(
			&fragments->buffers, cpu_or_thread(cpu, claim->tid));
		int ret = 0;

		if (must_wait(fragments, claim, buffer, input))
			return 0;
		claim->emptying.sure_since = max_u64(claim->emptying.sure_since,
						     fragments->missing_at);
		if (buffer)
			ret = take_claimed(fragments, claim, buffer, fragment);
		if (!ret || claim->offset < claim->end)
			fragments->missing_at = claim->until;
		if (!ret || claim->offset == claim->end) {
			fragments->missing_bytes += claim->end - claim->offset;
			fragments->queue_head++;
		}
		if (ret)
			return ret;
	}
	return 0;
}

/* What no AUX record has published is a copy of a ring, unless others have been. */
static int next_unclaimed(struct fragments *fragments, enum input_state input,
			  struct fragment *fragment)
{
	const struct reason unpublished = {
		.status = PERFAUX_NOT_DECODED,
		.detail = "no AUX record published it",
	};
	int ret = ring_copies_next(&fragments->copies, fragment);

	if (ret || fragments->queue.len > fragments->queue_head ||
	    (input != INPUT_ENDED && !fragments->overfull &&
	     fragments->nr_exits < MAX_EXITS))
		return ret;
	table_for_each(slot, &fragments->buffers) {
		struct buffer *buffer = slot->value;

		if (buffer->published && input == INPUT_ENDED)
			buffer_drop(buffer, UINT64_MAX, fragments->env->format,
				    unpublished, fragments->dropped);
		if (!buffer->published &&
		    ring_copies_take(&fragments->copies, buffer,
				     input == INPUT_ENDED ||
					     buffer_overdue(buffer) >=
						     MAX_WAITING))
			return -ENOMEM;
	}
	fragments->overfull = false;
	fragments->nr_exits = 0;
	return ring_copies_next(&fragments->copies, fragment);
}

int fragments_next(struct fragments *fragments, enum input_state input,
		   struct fragment *fragment)
{
	const struct reason repeated = {
		.status = PERFAUX_NOT_DECODED,
		.detail =
			"the kernel left a shared sink stopped, and published its old frames again",
	};

	for (;;) {
		int ret = next_claimed(fragments, input, fragment) ?:
				  next_unclaimed(fragments, input, fragment);

		if (ret <= 0 || !fragment->traits.interleaved)
			return ret;
		ret = repeats_check(&fragments->repeats, fragments->env,
				    fragment);
		if (!ret)
			return 1;
		byte_account_add(fragments->dropped, repeated, fragment->size);
		free(fragment->bytes);
		fragment->bytes = NULL;
		if (ret < 0)
			return ret;
	}
}

void fragments_note_losses(struct fragments *fragments,
			   const struct logger *log)
{
	if (fragments->truncations)
		note(log,
		     "a trace buffer filled up %" PRIu64
		     " times, and trace was lost: record with a larger one (a CPU that went offline, or a sink that failed, looks the same)",
		     fragments->truncations);
	if (fragments->with_holes)
		note(log,
		     "%" PRIu64
		     " AUX records have gaps inside, and were skipped",
		     fragments->with_holes);
	if (fragments->missing_bytes)
		note(log,
		     "%" PRIu64
		     " bytes of trace are missing from the recording",
		     fragments->missing_bytes);
	fragments->truncations = fragments->with_holes = 0;
	fragments->missing_bytes = 0;
}
