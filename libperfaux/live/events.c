// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "live/events.h"
#include "live/on_cpu.h"

int event_open(const struct perf_attr *attr, int tid, int cpu, int group)
{
	int fd = syscall(SYS_perf_event_open, attr, tid, cpu, group,
			 PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

void events_close(struct events *events, bool mappings)
{
	vec_for_each(ring, &events->rings) {
		if (mappings)
			ring_unmap(*ring);
		table_free(&(*ring)->resumed);
		free(*ring);
	}
	/* Backwards, since the members of a group that loses its leader run. */
	while (events->open.len)
		close(events->open.at[--events->open.len].fd);
	vec_for_each(fd, &events->idle)
		close(*fd);
	vec_free(&events->idle);
	vec_free(&events->rings);
	vec_free(&events->open);
	table_free(&events->rings_by_place);
	table_free(&events->aliases);
	table_free(&events->threads);
	family_free(&events->family);
}

int events_keep_idle(struct events *events, const struct perf_attr *attr)
{
	int fd;

	if (!vec_reserve(&events->idle, events->idle.len + 1))
		return -ENOMEM;
	fd = event_open(attr, 0, ANY, -1);
	if (fd < 0)
		return fd;
	events->idle.at[events->idle.len++] = fd;
	return 0;
}

static bool is_chosen(const struct open_event *event, enum role role,
		      const struct ring *ring)
{
	return event->role == role && event->leads &&
	       (!ring || event->ring == ring);
}

/* Starting a sampler may restart the tracer of its CPU, so both come here. */
static int start_on_cpus(const struct events *events, enum role role,
			 const struct ring *ring, struct perfaux_error *err)
{
	struct cpu_start *starts = calloc(events->rings.len, sizeof(*starts));
	size_t count = 0;
	int ret;

	if (!starts)
		return fail_nomem(err);
	vec_for_each(event, &events->open) {
		if (is_chosen(event, role, ring) && count < events->rings.len)
			starts[count++] =
				(struct cpu_start){ .fd = event->fd,
						    .cpu = event->cpu };
	}
	ret = start_each_on_its_cpu(starts, count);
	free(starts);
	return ret ? fail_errno(err, ret, "cannot turn an event on") : 0;
}

int events_switch(const struct events *events, enum role role,
		  const struct ring *ring, bool on, struct perfaux_error *err)
{
	int ret = 0;

	if (on && events->start_on_cpus &&
	    (role == ROLE_TRACER || role == ROLE_SAMPLER))
		return start_on_cpus(events, role, ring, err);
	vec_for_each(event, &events->open) {
		if (!is_chosen(event, role, ring))
			continue;
		if (ioctl(event->fd,
			  on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			  0))
			ret = fail_errno(err, -errno, "cannot turn an event %s",
					 on ? "on" : "off");
	}
	return ret;
}

uint64_t event_lost(const struct events *events, const struct open_event *event)
{
	uint64_t values[4]; /* it comes last */
	ssize_t size = events->counts_lost ?
			       read(event->fd, values, sizeof(values)) :
			       0;

	return size > 0 ? values[size / sizeof(*values) - 1] : 0;
}

uint64_t events_lost(const struct events *events)
{
	uint64_t lost = events->lost_by_closed;

	vec_for_each(event, &events->open)
		lost += event_lost(events, event);
	return lost;
}

bool events_have_ended(const struct events *events)
{
	vec_for_each(event, &events->open) {
		struct pollfd ended = { .fd = event->fd };

		if (event->role == ROLE_TRACER && poll(&ended, 1, 0) < 1)
			return false;
	}
	return true;
}

uint64_t events_locked_bytes(const struct events *events)
{
	uint64_t bytes = 0;

	vec_for_each(ring, &events->rings)
		bytes += (*ring)->page_size + (*ring)->data_size +
			 (*ring)->aux_size;
	return bytes;
}
