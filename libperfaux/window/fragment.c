// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "window/clock.h"
#include "window/dated_code.h"
#include "window/fragment.h"
#include "window/lane.h"
#include "window/payload.h"

#define PIECE_SIZE 8192

/* A decoder, and the units that it was made for. */
struct known_decoder {
	struct decoder *decoder;
	struct perfaux_unit *units;
	size_t nr_units;
	bool formatted;
};

struct track {
	struct lane lane;
	bool active;
	uint64_t time; /* of the last timestamp that the decoder has given */
};

struct fragment_decoder {
	const struct streams_config *config;
	struct waiting *waiting;
	struct logger log;
	struct code_finder finder;
	struct block_cache *cache;
	VEC(struct known_decoder) decoders;
	struct elements elements;
	size_t dated; /* timestamps before this element are in the tracks */
	int error; /* from a callback that the decoder made */

	struct fragment *fragment; /* NULL between fragments */
	struct decoder *decoder;
	bool formatted;
	VEC(struct perfaux_unit) units;
	struct track tracks[NR_LANES];
};

struct fragment_decoder *
fragment_decoder_new(const struct streams_config *config,
		     struct waiting *waiting)
{
	struct fragment_decoder *fd = calloc(1, sizeof(*fd));

	if (!fd)
		return NULL;
	fd->config = config;
	fd->waiting = waiting;
	fd->log = (struct logger){ config->opts->log, config->opts->arg };
	fd->finder.fallback = config->opts->code;
	fd->finder.arg = config->opts->arg;
	fd->elements.make_room = elements_grow;
	return fd;
}

static void forget_decoders(struct fragment_decoder *fd)
{
	vec_for_each(known, &fd->decoders) {
		decoder_free(known->decoder);
		free(known->units);
	}
	vec_free(&fd->decoders);
}

void fragment_decoder_free(struct fragment_decoder *fd)
{
	if (!fd)
		return;
	forget_decoders(fd);
	for (int i = 0; i < NR_LANES; i++)
		vec_free(&fd->tracks[i].lane.elements);
	vec_free(&fd->units);
	vec_free(&fd->elements);
	if (fd->cache)
		block_cache_free(fd->cache);
	free(fd);
}

static struct track *track_of(struct fragment_decoder *fd, uint32_t trace_id)
{
	return &fd->tracks[fd->formatted ? trace_id % NR_LANES : 0];
}

static void read_timestamps(struct fragment_decoder *fd)
{
	for (; fd->dated < fd->elements.len; fd->dated++) {
		const struct perfaux_element *e = &fd->elements.at[fd->dated];
		struct track *track;

		if (likely(e->kind != PERFAUX_TIMESTAMP))
			continue;
		track = track_of(fd, e->trace_id);
		if (track->lane.clock)
			track->time =
				ticks_to_time(track->lane.clock, e->value);
	}
}

/* Who ran, given the TID in the trace, and when. */
static struct moment moment_of(const struct fragment_decoder *fd, uint32_t tid,
			       uint64_t time)
{
	const struct fragment *fragment = fd->fragment;
	struct moment moment = { PERFAUX_NONE, tid, time, time != 0 };
	const struct thread *thread;

	if (!moment.exact)
		moment.time = fragment->since;
	if (tid == PERFAUX_NONE || (!tid && !fd->config->tasks->cpu_wide))
		moment.tid = fragment->tid;
	thread = tasks_thread(fd->config->tasks, moment.tid);
	if (thread)
		moment.pid = thread->process->pid;
	return moment;
}

/* A sample names its own process. Trace alone, without context IDs, may not. */
static bool process_in_doubt(const struct fragment_decoder *fd, uint32_t tid)
{
	const struct streams_config *config = fd->config;

	return tid == PERFAUX_NONE && fd->fragment->shared &&
	       config->tasks->processes.len > 1 &&
	       (config->elements || config->opts->flags & PERFAUX_F_ALL_TRACE);
}

static int find_code(void *arg, const struct perfaux_context *context,
		     uint64_t addr, struct perfaux_code *code)
{
	struct fragment_decoder *fd = arg;
	const struct track *track = track_of(fd, context->trace_id);
	uint32_t tid = context_tid(context, track->lane.trcconfigr);
	struct reason why = { PERFAUX_OTHER_TASK,
			      "no context IDs tell the tasks apart", addr };
	struct moment moment;

	read_timestamps(fd);
	moment = moment_of(fd, tid, track->time);
	if ((is_kernel(addr) || !process_in_doubt(fd, tid)) &&
	    dated_code_lookup(&fd->finder, fd->config->tasks, &moment, context,
			      addr, code, &why))
		return 1;
	if (!fd->error)
		fd->error = fd->config->no_code(fd->config->arg, &why);
	return 0;
}

static int on_sample(struct lane *lane, struct anchor *anchor,
		     struct window *window, const struct reason *why)
{
	const struct fragment_decoder *fd = lane->arg;
	struct stream_window result = {
		.anchor = anchor,
		.window = window,
		.lane = lane->index,
		.follows = lane->follows,
	};

	if (why)
		result.why = *why;
	/* With no context IDs, we read the code of the process that published. */
	if (window && window->anonymous && anchor->pid != fd->fragment->pid &&
	    fd->fragment->pid != PERFAUX_NONE) {
		result.window = NULL;
		result.why.status = PERFAUX_OTHER_TASK;
	}
	return fd->config->window(fd->config->arg, &result);
}

static int on_unclaimed(struct lane *lane, struct window *window, uint32_t tid)
{
	const struct fragment_decoder *fd = lane->arg;
	struct moment moment = moment_of(fd, tid, lane->time);
	struct anchor anchor = {
		.time = moment.exact ? moment.time : fd->fragment->time,
		.ip = window->pc,
		.pid = moment.pid,
		.tid = moment.tid,
		.cpu = lane->cpu,
		.space = dated_space(fd->config->tasks, &moment),
		.kernel = fd->config->tasks->kernel,
	};
	struct stream_window result = {
		.anchor = &anchor,
		.synthetic = true,
		.window = window,
		.lane = lane->index,
		.follows = lane->follows,
	};

	if (!fd->config->window)
		return 0;
	return fd->config->window(fd->config->arg, &result);
}

static const struct lane_ops lane_ops = { on_sample, on_unclaimed };

static void describe_lane(struct fragment_decoder *fd,
			  const struct cpu_unit *unit)
{
	const uint64_t cut = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION;
	const struct time_conv *clock = &fd->config->env->time_conv;
	struct track *track = track_of(fd, unit->regs.trctraceidr);
	struct lane *lane = &track->lane;

	if (!clock->valid || !unit->virtual_time ||
	    !(unit->regs.trcconfigr & TRCCONFIGR_TS))
		clock = NULL;
	lane->ops = &lane_ops;
	lane->arg = fd;
	lane->index = track - fd->tracks;
	lane->cpu = unit->cpu;
	lane->trcconfigr = unit->regs.trcconfigr;
	lane->clock = clock;
	lane->published_by = fd->fragment->tid;
	lane->published_at = fd->fragment->time;
	lane->since = fd->fragment->since;
	lane->shared_sink = fd->formatted;
	lane->truncated = fd->fragment->flags & cut;
	track->time = 0;
}

/* Starts a lane, with the samples that it may hold. */
static int activate(struct fragment_decoder *fd, struct track *track)
{
	const struct buffer *buffer = fd->fragment->buffer;
	bool per_thread = buffer->cpu == PERFAUX_NONE;
	uint64_t time = fd->fragment->time;
	struct lane *lane = &track->lane;

	track->active = true;
	lane_start(lane);
	return waiting_take(fd->waiting, per_thread,
			    per_thread ? buffer->tid : lane->cpu,
			    time + min_u64(FRAGMENT_SLACK_NS, ~time),
			    &lane->waiting);
}

/*
 * Lists the units whose trace the fragment may hold. Trace IDs are unique only
 * within a sink, so the publishing CPU has first claim to its own.
 */
static int choose_units(struct fragment_decoder *fd)
{
	const struct env *env = fd->config->env;
	const struct cpu_unit *own = unit_of_cpu(env, fd->fragment->cpu);
	bool taken[NR_LANES] = { false };

	fd->units.len = 0;
	for (size_t i = 0; i <= env->units.len; i++) {
		const struct cpu_unit *unit = i ? &env->units.at[i - 1] : own;
		bool *id_taken;

		if (!unit || unit->etm3 || (i && !fd->formatted))
			continue;
		id_taken = &taken[unit->regs.trctraceidr % NR_LANES];
		if (*id_taken)
			continue;
		*id_taken = true;
		if (!vec_push(&fd->units, unit->regs))
			return -ENOMEM;
		describe_lane(fd, unit);
	}
	return 0;
}

static int choose_decoder(struct fragment_decoder *fd,
			  struct perfaux_error *err)
{
	size_t size = fd->units.len * sizeof(*fd->units.at);
	struct known_decoder fresh = { .nr_units = fd->units.len,
				       .formatted = fd->formatted };
	struct decoder_config config = {
		.units = fd->units.at,
		.nr_units = fd->units.len,
		.formatted = fd->formatted,
		.backend = fd->config->opts->backend,
		.code = find_code,
		.arg = fd,
		.log = fd->log,
	};
	int ret;

	vec_for_each(known, &fd->decoders) {
		fd->decoder = known->decoder;
		if (known->formatted == fd->formatted &&
		    known->nr_units == fd->units.len &&
		    !memcmp(known->units, fd->units.at, size))
			return 0;
	}
	if (fd->decoders.len >= 2 * (size_t)NR_LANES)
		forget_decoders(fd);
	if (!fd->cache)
		fd->cache = block_cache_new();
	if (!fd->cache || !vec_reserve(&fd->decoders, fd->decoders.len + 1))
		return fail_nomem(err);
	fresh.units = malloc(size);
	if (!fresh.units)
		return fail_nomem(err);
	memcpy(fresh.units, fd->units.at, size);
	config.cache = fd->cache;
	ret = decoder_new(&fresh.decoder, &config, err);
	if (ret) {
		free(fresh.units);
		return ret;
	}
	fd->decoders.at[fd->decoders.len++] = fresh;
	fd->decoder = fresh.decoder;
	return 0;
}

/* Deals the decoder's output to the lanes, and lets them cut their windows. */
static int deal(struct fragment_decoder *fd, bool last)
{
	const struct streams_config *config = fd->config;
	int ret = fd->finder.out_of_memory ? -ENOMEM : fd->error;

	read_timestamps(fd);
	for (size_t i = 0; last && !ret && i < fd->units.len; i++) {
		if (config->elements &&
		    !vec_push(&fd->elements, end_of_trace(&fd->units.at[i])))
			ret = -ENOMEM;
	}
	if (!ret && config->elements && fd->elements.len)
		ret = config->elements(config->arg, fd->elements.at,
				       fd->elements.len);
	for (size_t i = 0; !ret && config->window && i < fd->elements.len;
	     i++) {
		struct track *track = track_of(fd, fd->elements.at[i].trace_id);

		if (!track->lane.ops)
			continue;
		if ((!track->active && activate(fd, track)) ||
		    !vec_push(&track->lane.elements, fd->elements.at[i]))
			ret = -ENOMEM;
	}
	fd->elements.len = fd->dated = 0;

	for (int i = 0; !ret && i < (fd->formatted ? NR_LANES : 1); i++) {
		struct track *track = &fd->tracks[i];

		if (!track->active)
			continue;
		ret = last ? lane_finish(&track->lane) :
			     lane_advance(&track->lane);
		if (!ret && last) {
			waiting_return(fd->waiting, track->lane.waiting);
			track->active = false;
		}
	}
	return ret;
}

int fragment_step(struct fragment_decoder *fd, struct fragment *fragment,
		  struct perfaux_error *err)
{
	uint64_t offset = fragment->offset, size = 0;
	const uint8_t *bytes = buffer_seek(fragment->buffer, &offset, &size);
	bool more;
	int ret;

	if (!fd->fragment) {
		fd->fragment = fragment;
		fd->formatted =
			!(fragment->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
		if (choose_units(fd))
			return fail_nomem(err);
		if (!fd->units.len) {
			fd->fragment = NULL;
			return 0;
		}
		ret = choose_decoder(fd, err);
		if (ret)
			return ret;
	}

	/* What follows a hole may not even start on a frame. */
	more = bytes && offset == fragment->offset && offset < fragment->end;
	if (elements_grow(&fd->elements))
		return fail_nomem(err);
	if (more) {
		size = min_u64(min_u64(size, PIECE_SIZE),
			       fragment->end - offset);
		fragment->offset += size;
		ret = decoder_feed(fd->decoder, bytes, size, &fd->elements,
				   err);
	} else {
		for (int i = 0;
		     fragment->offset < fragment->end && i < NR_LANES; i++)
			fd->tracks[i].lane.truncated = true;
		ret = decoder_finish(fd->decoder, &fd->elements, err);
	}
	if (ret)
		return ret;
	ret = deal(fd, !more);
	if (ret)
		return fail_errno(err, ret, "decoding stopped");
	if (!more)
		fd->fragment = NULL;
	return more;
}
