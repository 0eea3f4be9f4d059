// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A live recording as a source of records: its batches, and its end. */
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
#include "live/attach.h"
#include "live/live_private.h"

static bool targets_have_ended(struct live *live)
{
	struct perfaux_account *account = &live->source.account;

	if (!target_has_ended(&live->command))
		return live->setup.plan.opts.tids ?
			       events_have_ended(&live->setup.events) :
			       target_has_ended(&live->process);
	account->command_pid = 0;
	account->command_status = live->command.status;
	return true;
}

int live_describe_processes(struct live *live, struct perfaux_error *err)
{
	struct family *family = &live->setup.events.family;
	int ret = plan_is_cpu_wide(&live->setup.plan) ?
			  prologue_add_all_processes(&live->prologue) :
			  family_refresh(family);

	for (size_t i = 0; i < family->members.ids.len && !ret; i++)
		ret = prologue_add_process(&live->prologue,
					   family->members.ids.at[i]);
	live->nr_described = family->members.ids.len;
	return ret ? fail_errno(err, ret, "cannot read what is running") : 0;
}

/* A thread that was passed over as the events came on has forked with no record. */
static int describe_silent_children(struct live *live,
				    struct perfaux_error *err)
{
	struct family *family = &live->setup.events.family;
	int ret = family_refresh(family);

	live->prologue.time = live->newest;
	for (size_t i = live->nr_described; i < family->members.ids.len; i++) {
		uint32_t pid = family->members.ids.at[i];

		if (!ret && !table_get(&live->early_forks, pid))
			ret = prologue_add_process(&live->prologue, pid);
	}
	live->seeks_children = false;
	table_free(&live->early_forks);
	return ret ? fail_errno(err, ret, "cannot read what is running") : 0;
}

static const struct perf_event_header *make_loss(struct live *live,
						 uint64_t count)
{
	uint64_t id = live->setup.events.open.at[0].id;

	live->last_loss = (struct ring_lost){
		.header = { PERF_RECORD_LOST, 0, sizeof(live->last_loss) },
		.id = id,
		.lost = count,
		.trailer = { PERFAUX_NONE, PERFAUX_NONE, live->newest,
			     PERFAUX_NONE, 0, id },
	};
	return &live->last_loss.header;
}

/*
 * There are new events, and what they have missed may have included mappings. /proc has
 * those, but the rings still hold older forks and execs, which would undo what it says.
 * So it is read only after one more batch.
 */
static int begin_catching_up(struct live *live, struct perfaux_error *err)
{
	if (prologue_add(&live->prologue, make_loss(live, 0)))
		return fail_nomem(err);
	live->catches_up = true;
	return events_switch(&live->setup.events, ROLE_TASKS, NULL, true, err);
}

static int catch_up(struct live *live, struct perfaux_error *err)
{
	int ret;

	live->catches_up = false;
	live->prologue.time = live->newest;
	ret = live_describe_processes(live, err);
	return ret || live->paused ? ret : live_switch(live, true, err);
}

/* Returns 1 if it has opened events, 0 if not, or an error. */
static int add_stragglers(struct live *live, struct perfaux_error *error)
{
	struct setup *setup = &live->setup;
	size_t before = setup->events.open.len;
	struct perfaux_error err;
	struct opener op = { &setup->events, &setup->plan, &setup->machine,
			     &err };

	live->seeks_stragglers = false;
	if (attach_stragglers(&op))
		note(&live->log,
		     "a thread that started as the recording did may be missed: %s",
		     err.message);
	if (flight_add_events(&live->flight, before)) {
		opener_drop(&op, before);
		return fail_nomem(error);
	}
	return setup->events.open.len > before;
}

/*
 * A thread that is made while events are switched may copy its parent's old state, and
 * be passed over. So each switch is made once more.
 */
static int on_tick(struct live *live, struct perfaux_error *err)
{
	bool opened = hotplug_check(&live->hotplug);
	bool repeat = live->repeats_switch;
	int ret = live->seeks_stragglers ? add_stragglers(live, err) : 0;

	if (ret < 0)
		return ret;
	opened |= ret;
	ret = 0;
	live->repeats_switch = false;
	if (repeat)
		ret = events_switch(&live->setup.events, ROLE_TASKS, NULL, true, err) ?:
			      live_switch(live, !live->paused, err);
	return ret || !opened ? ret : begin_catching_up(live, err);
}

/* Returns 1, or 0 if the rings are empty. */
static int begin_batch(struct live *live, struct perfaux_error *err)
{
	struct epoll_event woken[32];
	uint64_t ticks = 0;
	int ret = 0;

	/* We look at everything anyway: this only quietens the descriptor. */
	while (epoll_wait(live->source.fd, woken, ARRAY_SIZE(woken), 0) ==
	       ARRAY_SIZE(woken))
		;
	if (read(live->timer, &ticks, sizeof(ticks)) < 0)
		ticks = 0;
	if (targets_have_ended(live))
		ret = live_stop(&live->source, err);
	if (!ret && !live->stopped && ticks)
		ret = on_tick(live, err);
	if (!ret && !live->stopped && !live->paused)
		ret = upkeep_before_batch(&live->upkeep, ticks, err);
	if (!ret)
		ret = flight_before_batch(&live->flight, live->stopped,
					  live->newest, err);
	if (!ret)
		ret = merge_begin(&live->merge, err);
	live->in_batch = ret > 0 || (!ret && live->prologue.words.len);
	return ret ?: live->in_batch;
}

static int end_batch(struct live *live, struct perfaux_error *err)
{
	int ret = live->catches_up && !live->stopped ? catch_up(live, err) : 0;

	if (!ret && live->seeks_children && !live->seeks_stragglers)
		ret = describe_silent_children(live, err);
	if (!ret && !live->stopped && !live->paused)
		ret = upkeep_after_batch(&live->upkeep, err);
	live->in_batch = false;
	if (!ret && live->saver.writer)
		ret = writer_round(live->saver.writer, err);
	return ret;
}

/* A pause sample stands for the whole period between two resumes. */
static int restate_period(struct live *live, struct record *record,
			  struct perfaux_error *err)
{
	char *copy = (char *)live->merge.scratch;

	memmove(copy, record->header, record->header->size);
	memcpy(copy + offsetof(struct ring_sample, period),
	       &live->setup.plan.period, sizeof(uint64_t));
	return record_parse(record, &live->source.env, (void *)copy, err);
}

static int learn(struct live *live, struct record *record,
		 struct perfaux_error *err)
{
	if (mapped_files_take(&live->files, record, live->merge.scratch))
		return fail_nomem(err);
	if (live->seeks_children && record->type == PERF_RECORD_FORK &&
	    table_put(&live->early_forks, record->task.tid, live))
		return fail_nomem(err);
	return env_apply(&live->source.env, record, err);
}

static int deliver(struct live *live, struct record *record,
		   uint32_t buffer_index, struct perfaux_error *err)
{
	struct perfaux_account *account = &live->source.account;
	int ret = learn(live, record, err);

	record_account(record, account);
	account->bytes_read += record->header->size;
	if (record->type == PERF_RECORD_AUXTRACE)
		account->bytes_read += record->trace.size;
	if (record->type == PERF_RECORD_LOST)
		live->lost += record->lost;
	live->newest = max_u64(live->newest, record->time);
	if (!ret && census_update(&live->flight.census, record))
		ret = fail_nomem(err);
	if (!ret)
		ret = saver_add(&live->saver, record, buffer_index, err);
	if (live->saver.writer)
		account->bytes_written = writer_size(live->saver.writer);
	return ret ?: 1;
}

/* More may be taken before the events are off. */
static bool is_over_limit(const struct live *live, const struct record *record)
{
	uint64_t most = live->setup.plan.opts.max_samples;

	return record->type == PERF_RECORD_SAMPLE && most &&
	       live->samples == most;
}

/* Returns 1, or 0 at the end of the batch. */
static int next_in_batch(struct live *live, struct record *record,
			 struct perfaux_error *err)
{
	int ret;

	do {
		ret = merge_next(&live->merge, record, err);
		if (ret <= 0)
			return ret ?: end_batch(live, err);
		ret = upkeep_record(&live->upkeep, live->merge.ring, record);
		if (ret < 0)
			return fail_nomem(err);
	} while (!ret || is_over_limit(live, record));

	if (record->type == PERF_RECORD_SAMPLE &&
	    ++live->samples == live->setup.plan.opts.max_samples) {
		ret = live_stop(&live->source, err);
		if (ret)
			return ret;
	}
	if (live->upkeep.pauses && record->type == PERF_RECORD_SAMPLE) {
		ret = restate_period(live, record, err);
		if (ret)
			return ret;
	}
	return deliver(live, record, live->merge.ring->index, err);
}

static int next_captured(struct live *live, struct record *record,
			 struct perfaux_error *err)
{
	uint32_t index = 0;
	int ret = flight_next(&live->flight, record, &index, err);

	return ret > 0 ? deliver(live, record, index, err) : ret;
}

/* The kernel tells of a loss only with the next record that finds room. */
static int last_loss(struct live *live, struct record *record,
		     struct perfaux_error *err)
{
	uint64_t lost = events_lost(&live->setup.events);

	if (lost <= live->lost)
		return 0;
	return record_parse(record, &live->source.env, make_loss(live, lost - live->lost), err) ?:
		       deliver(live, record, 0, err);
}

static int next_from_prologue(struct live *live, struct record *record,
			      struct perfaux_error *err)
{
	const struct perf_event_header *header =
		prologue_next(&live->prologue, &live->prologue_at);
	int ret;

	if (!live->prologue.words.len)
		return 0;
	if (!header) {
		prologue_free(&live->prologue);
		live->prologue_at = 0;
		live->prologue_saved = false;
		return 0;
	}
	ret = record_parse(record, &live->source.env, header, err);
	if (ret)
		return ret;
	return live->prologue_saved ? learn(live, record, err) ?: 1 :
				      deliver(live, record, 0, err);
}

/*
 * Each batch ends in -EAGAIN, even if more has come meanwhile. A process that
 * samples itself makes new samples by reading the old ones.
 */
static int live_next(struct source *source, struct record *record,
		     struct perfaux_error *err)
{
	struct live *live = to_live(source);
	int ret = 0;

	if (live->owner != getpid())
		return refuse_child(err);
	while (!ret) {
		if (!live->in_batch) {
			ret = next_from_prologue(live, record, err) ?:
				      next_captured(live, record, err);
			if (ret)
				return ret;
			ret = begin_batch(live, err);
			if (ret < 0)
				return ret;
			if (!ret && live->stopped &&
			    !flight_has_records(&live->flight))
				return last_loss(live, record, err);
		}
		ret = next_from_prologue(live, record, err) ?:
			      next_in_batch(live, record, err);
		if (!ret && !live->stopped &&
		    !flight_has_records(&live->flight))
			return -EAGAIN;
	}
	return ret;
}

void live_free(struct live *live)
{
	bool ours = live->owner == getpid();

	events_close(&live->setup.events, ours);
	setup_free(&live->setup);
	target_close(&live->command);
	target_close(&live->process);
	prologue_free(&live->prologue);
	saver_free(&live->saver);
	mapped_files_free(&live->files);
	free(live->buildid_dir);
	table_free(&live->early_forks);
	hotplug_free(&live->hotplug);
	merge_free(&live->merge);
	flight_free(&live->flight);
	env_free(&live->source.env);
	if (live->timer >= 0)
		close(live->timer);
	if (live->source.fd >= 0)
		close(live->source.fd);
	free(live);
}

static int live_close(struct source *source, struct perfaux_error *err)
{
	struct live *live = to_live(source);
	struct record record;
	int ret = 0;

	if (live->owner == getpid()) {
		/* We could tell nobody its status now, so we must not reap it. */
		target_close(&live->command);
		ret = live_stop(source, err);
		while (live->saver.writer && ret >= 0 &&
		       (ret = live_next(source, &record, err)))
			;
		/* Keep the first error, but save what can be saved. */
		if (ret)
			live_finish_output(live, NULL);
		else
			ret = live_finish_output(live, err);
	}
	live_free(live);
	return ret;
}

const struct source_ops live_ops = {
	.next = live_next,
	.stop = live_stop,
	.pause = live_pause,
	.capture = live_capture,
	.freeze = live_freeze,
	.close = live_close,
};
