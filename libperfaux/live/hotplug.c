// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <time.h>
#include <unistd.h>
#include "live/hotplug.h"
#include "live/opener.h"

#define CPUS "%s/sys/devices/system/cpu"

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int hotplug_init(struct hotplug *hotplug, struct setup *setup,
		 const struct logger *log)
{
	*hotplug = (struct hotplug){ .setup = setup,
				     .log = log,
				     .started_at = now() };
	if (!plan_is_cpu_wide(&setup->plan))
		return 0;
	hotplug->cpus = calloc(setup->machine.cpus.len, sizeof(*hotplug->cpus));
	if (!hotplug->cpus)
		return -ENOMEM;
	for (size_t i = 0; i < setup->machine.cpus.len; i++)
		hotplug->cpus[i].opened_at = hotplug->started_at;
	return 0;
}

/* The nanoseconds for which it has been on; 0 if they cannot be read. */
static uint64_t time_enabled(int fd)
{
	uint64_t values[4];

	return read(fd, values, sizeof(values)) > 0 ? values[1] : 0;
}

/* The event that tracks tasks is always on, so its time stops only when it ends. */
static void look_for_end(struct hotplug *hotplug, struct cpu_watch *watch,
			 int cpu)
{
	vec_for_each(event, &hotplug->setup->events.open) {
		uint64_t time;

		if (event->role != ROLE_TASKS || event->cpu != cpu)
			continue;
		time = time_enabled(event->fd);
		if (time && time == time_enabled(event->fd))
			watch->ended_at = watch->offline_at =
				watch->opened_at + time / 1e9;
	}
}

/* Closes @cpu's events before index @end. Their mappings keep the rings alive. */
static void close_old(struct events *events, int cpu, size_t end)
{
	size_t kept = 0;

	for (size_t i = 0; i < events->open.len; i++) {
		const struct open_event *event = &events->open.at[i];

		if (i >= end) {
			event->ring->fd = event->fd;
			table_free(&event->ring->resumed);
		}
		if (i >= end || event->cpu != cpu) {
			events->open.at[kept++] = *event;
			continue;
		}
		events->lost_by_closed += event_lost(events, event);
		close(event->fd);
	}
	events->open.len = kept;
}

static int reopen(struct setup *setup, const struct machine_cpu *cpu,
		  struct perfaux_error *err)
{
	struct opener op = { &setup->events, &setup->plan, &setup->machine,
			     err };
	size_t first = setup->events.open.len;
	int ret = opener_add_cpu(&op, ANY, cpu) ?: opener_connect(&op, first);

	if (ret)
		opener_drop(&op, first);
	else
		close_old(&setup->events, cpu->unit.cpu, first);
	return ret;
}

/* This file waits for the drivers, unlike the list of those online. */
static bool is_online(const struct hotplug *hotplug, uint32_t cpu)
{
	return text_number(1, CPUS "/cpu%u/online", hotplug->setup->root, cpu);
}

static bool bring_back(struct hotplug *hotplug, struct cpu_watch *watch,
		       const struct machine_cpu *cpu)
{
	uint32_t id = cpu->unit.cpu;
	struct perfaux_error err;

	if (!is_online(hotplug, id)) {
		watch->offline_at = now();
		return false;
	}
	if (reopen(hotplug->setup, cpu, &err)) {
		if (!watch->told_of_failure)
			note(hotplug->log,
			     "CPU %u is back online, but is not being recorded: %s",
			     id, err.message);
		watch->told_of_failure = true;
		return false;
	}
	note(hotplug->log,
	     "CPU %u went offline %.2f seconds into the recording, and is recorded again from %.2f; what it ran in up to %.2f seconds after its return is missing",
	     id, watch->ended_at - hotplug->started_at,
	     now() - hotplug->started_at, now() - watch->offline_at);
	*watch = (struct cpu_watch){ .opened_at = now(), .just_back = true };
	return true;
}

/* The recording has described its trace units already, so it cannot gain one. */
static void note_strangers(struct hotplug *hotplug)
{
	const struct setup *setup = hotplug->setup;
	struct id_list online = { 0 };

	if (machine_online_cpus(&online, setup->root))
		online.ids.len = 0;
	vec_for_each(cpu, &online.ids) {
		if (!machine_cpu(&setup->machine, *cpu) &&
		    !id_list_has(&hotplug->strangers, *cpu) &&
		    vec_push(&hotplug->strangers.ids, *cpu))
			note(hotplug->log,
			     "CPU %u has come online since the recording began, and what runs there is missed; start a new recording to include it",
			     *cpu);
	}
	vec_free(&online.ids);
}

bool hotplug_check(struct hotplug *hotplug)
{
	const struct machine *machine = &hotplug->setup->machine;
	bool reopened = false;

	note_strangers(hotplug);
	for (size_t i = 0; hotplug->cpus && i < machine->cpus.len; i++) {
		struct cpu_watch *watch = &hotplug->cpus[i];

		watch->just_back = false;
		if (!watch->ended_at)
			look_for_end(hotplug, watch,
				     machine->cpus.at[i].unit.cpu);
		if (watch->ended_at)
			reopened |= bring_back(hotplug, watch,
					       &machine->cpus.at[i]);
	}
	return reopened;
}

bool hotplug_has_left(struct hotplug *hotplug, uint32_t cpu)
{
	const struct machine *machine = &hotplug->setup->machine;
	struct cpu_watch *watch;

	if (!hotplug->cpus)
		return false;
	watch = &hotplug->cpus[machine_cpu(machine, cpu) - machine->cpus.at];
	if (!is_online(hotplug, cpu) || watch->just_back)
		return true;
	if (!watch->ended_at)
		look_for_end(hotplug, watch, (int)cpu);
	return watch->ended_at;
}

void hotplug_free(struct hotplug *hotplug)
{
	free(hotplug->cpus);
	vec_free(&hotplug->strangers.ids);
}
