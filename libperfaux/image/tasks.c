// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdio.h>
#include <string.h>
#include "image/roster.h"

#define MAX_THREADS 500000
#define MAX_MAPPINGS 1500000

const struct thread *tasks_thread(const struct tasks *tasks, uint32_t tid)
{
	return table_get(&tasks->threads, tid);
}

struct space *tasks_space(const struct tasks *tasks, uint32_t pid)
{
	const struct process *process = table_get(&tasks->processes, pid);

	return process ? process->space : NULL;
}

static void note_change(struct tasks *tasks, bool process, uint32_t id)
{
	if (tasks->roster &&
	    table_put(&tasks->changed, task_key(process, id), tasks))
		tasks->out_of_memory = true;
}

static void leave_process(struct tasks *tasks, struct process *process)
{
	if (--process->nr_threads)
		return;
	note_change(tasks, true, process->pid);
	if (table_get(&tasks->processes, process->pid) == process)
		table_remove(&tasks->processes, process->pid);
	space_put(process->space);
	free(process);
}

static struct process *join_process(struct tasks *tasks, uint32_t pid)
{
	struct process *process = table_get(&tasks->processes, pid);

	if (!process) {
		process = table_need(&tasks->processes, pid, sizeof(*process));
		if (!process)
			return NULL;
		process->pid = pid;
		note_change(tasks, true, pid);
	}
	process->nr_threads++;
	return process;
}

static void forget_thread(struct tasks *tasks, uint32_t tid)
{
	struct thread *thread = table_remove(&tasks->threads, tid);

	if (!thread)
		return;
	note_change(tasks, false, tid);
	leave_process(tasks, thread->process);
	free(thread);
}

static void set_comm(struct thread *thread, const char *comm)
{
	snprintf(thread->comm, sizeof(thread->comm), "%s", comm);
	thread->named = true;
}

/* Finds the thread or makes it. */
static struct thread *need_thread(struct tasks *tasks, uint32_t pid,
				  uint32_t tid)
{
	struct thread *thread = table_get(&tasks->threads, tid);

	if (thread && (thread->process->pid == pid || pid == PERFAUX_NONE))
		return thread;
	forget_thread(tasks, tid);
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->process = join_process(tasks, pid);
	if (!thread->process || table_put(&tasks->threads, tid, thread)) {
		if (thread->process)
			leave_process(tasks, thread->process);
		free(thread);
		return NULL;
	}
	note_change(tasks, false, tid);
	thread->cpu = PERFAUX_NONE;
	if (!tid)
		set_comm(thread, "swapper");
	return thread;
}

/* Older spaces are given up well before they could reach the limit. */
static struct spaces all_spaces(struct tasks *tasks)
{
	return (struct spaces){ tasks->keep_older &&
					tasks->nr_mappings < MAX_MAPPINGS / 2,
				&tasks->nr_mappings };
}

/* The recorder makes up records for what was there before it, and gives them TID 0. */
static uint64_t time_of_change(const struct record *record)
{
	bool lacks_time = !record->time && record->event &&
			  !(record->event->attr.sample_type & PERF_SAMPLE_TIME);

	return lacks_time && record->tid && record->tid != PERFAUX_NONE ?
		       ANY_TIME :
		       record->time;
}

/* Data needs no image, and matters only where it covers code. */
static int on_data_mmap(struct tasks *tasks, const struct record *record)
{
	struct process *process =
		table_get(&tasks->processes, record->mmap.pid);

	if (!process)
		return 0;
	note_change(tasks, true, process->pid);
	return jit_map(&process->jit, &process->space, &record->mmap, NULL,
		       time_of_change(record), all_spaces(tasks));
}

static int await_jit_load(struct tasks *tasks, const struct process *process)
{
	uint64_t due = jit_due(&process->jit);

	return due == UINT64_MAX ?
		       0 :
		       order_push(&tasks->jit_loads, due, NULL, process->pid);
}

static int on_jitdump(struct tasks *tasks, struct process *process,
		      struct image *image, const struct record *record)
{
	if (process->jit.image == image)
		return 0;
	/* One that the recorder made up does not tell when the JIT started. */
	return jit_start(&process->jit, &process->space, image, record->tid ? record->time : 0, all_spaces(tasks)) ?:
		       await_jit_load(tasks, process);
}

static int map_jit_loads(struct tasks *tasks, uint64_t until)
{
	struct order *loads = &tasks->jit_loads;
	struct order_item due;
	int ret = 0;

	while (!ret && loads->heap.len && loads->heap.at[0].time <= until &&
	       order_pop_any(loads, &due)) {
		struct process *process = table_get(&tasks->processes, due.tag);

		/* It may have ended, or run another program. */
		if (!process || jit_due(&process->jit) != due.time)
			continue;
		note_change(tasks, true, process->pid);
		ret = jit_advance(&process->jit, &process->space, until, all_spaces(tasks)) ?:
			      await_jit_load(tasks, process);
	}
	return ret;
}

/*
 * `perf inject --jit` maps all of a JIT's code at once, and only the times say when
 * each piece was in force. Without them, code that shares an address is unknown.
 */
static struct record_mmap without_reused_jit_code(const struct tasks *tasks,
						  const struct space *space,
						  struct record_mmap mmap)
{
	const struct mapping *old;

	if (!tasks->untimed || mmap.kind != CODE_JITTED || !space)
		return mmap;
	for (old = maps_after(&space->maps, mmap.start);
	     old && old->start - min_u64(old->start, mmap.start) < mmap.size;
	     old = maps_after(&space->maps, old->end)) {
		if (old->kind == CODE_JITTED) {
			mmap.path = "//anon";
			mmap.build_id.size = 0;
		}
	}
	return mmap;
}

static int on_mmap(struct tasks *tasks, const struct record *record)
{
	struct record_mmap mmap = record->mmap;
	struct process *process = NULL;
	struct image *image;

	if (!mmap.size)
		return 0;
	if (!mmap.executable && !mmap.kernel)
		return on_data_mmap(tasks, record);
	if (!mmap.kernel) {
		struct thread *thread = need_thread(tasks, mmap.pid, mmap.tid);

		if (!thread)
			return -ENOMEM;
		process = thread->process;
		note_change(tasks, true, process->pid);
		mmap = without_reused_jit_code(tasks, process->space, mmap);
	}
	image = image_get(tasks->images, &mmap);
	if (!image)
		return -ENOMEM;
	if (!process)
		return space_map(&tasks->kernel, &mmap, image,
				 time_of_change(record), all_spaces(tasks));
	if (image_is_jitdump(image))
		return on_jitdump(tasks, process, image, record);
	return jit_map(&process->jit, &process->space, &mmap, image,
		       time_of_change(record), all_spaces(tasks));
}

static int on_comm(struct tasks *tasks, const struct record *record)
{
	const struct record_comm *comm = &record->comm;
	struct thread *thread = need_thread(tasks, comm->pid, comm->tid);

	if (!thread)
		return -ENOMEM;
	set_comm(thread, comm->name);
	note_change(tasks, false, comm->tid);
	if (!comm->exec)
		return 0;
	/* Another thread's exec takes over the TID of a leader that has exited. */
	thread->exited = false;
	thread->process->jit = (struct jit){ 0 };
	note_change(tasks, true, thread->process->pid);
	return space_exec(&thread->process->space, comm->tid,
			  tasks->awaits_exec ? 0 : time_of_change(record),
			  all_spaces(tasks));
}

static int on_fork(struct tasks *tasks, const struct record *record)
{
	const struct record_task *task = &record->task;
	/* perf describes what was already running with forks that copy nothing. */
	bool real = !(record->header->misc & PERF_RECORD_MISC_FORK_EXEC);
	const struct thread *parent;
	struct thread *thread;

	if (task->tid == task->ptid)
		return 0;
	forget_thread(tasks, task->tid);
	if (task->pid != task->ppid && task->pid == task->tid)
		table_remove(&tasks->processes, task->pid);
	thread = need_thread(tasks, task->pid, task->tid);
	if (!thread)
		return -ENOMEM;
	parent = tasks_thread(tasks, task->ptid);
	if (parent && parent->named)
		set_comm(thread, parent->comm);
	thread->forked_at = real ? record->time : 0;
	if (!real || task->pid == task->ppid || thread->process->space)
		return 0;
	if (task->pid == task->tid)
		thread->process->forked_at = record->time;
	note_change(tasks, true, task->pid);
	return space_fork(&thread->process->space,
			  tasks_space(tasks, task->ppid), all_spaces(tasks));
}

static void on_thread_exit(struct tasks *tasks, uint32_t tid)
{
	struct thread *thread = table_get(&tasks->threads, tid);
	uint32_t *slot = &tasks->exited[tasks->nr_exited % NR_EXITED];

	if (!thread || thread->exited)
		return;
	if (tasks->nr_exited++ >= NR_EXITED) {
		const struct thread *oldest = tasks_thread(tasks, *slot);

		if (oldest && oldest->exited)
			forget_thread(tasks, *slot);
	}
	thread->exited = true;
	*slot = tid;
}

static int on_sighting(struct tasks *tasks, const struct record *record)
{
	struct thread *thread;

	if (record->tid == PERFAUX_NONE)
		return 0;
	thread = need_thread(tasks, record->pid, record->tid);
	if (!thread)
		return -ENOMEM;
	if (thread->cpu != record->cpu && thread->cpu != PERFAUX_NONE &&
	    record->cpu != PERFAUX_NONE) {
		memmove(thread->stays + 1, thread->stays,
			(NR_STAYS - 1) * sizeof(*thread->stays));
		thread->stays[0] = (struct stay){ thread->cpu, record->time };
	}
	if (record->cpu != PERFAUX_NONE)
		thread->cpu = record->cpu;
	if (record->type != PERF_RECORD_SAMPLE &&
	    record->header->misc & PERF_RECORD_MISC_SWITCH_OUT)
		thread->switched_at = record->time;
	return 0;
}

uint64_t thread_left_at(const struct thread *thread)
{
	int i = 0;

	/* The oldest stay stands for those that have been forgotten. */
	while (i < NR_STAYS - 1 && thread->stays[i].cpu != thread->cpu)
		i++;
	return thread->stays[i].until;
}

static int apply(struct tasks *tasks, const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return on_mmap(tasks, record);
	case PERF_RECORD_TEXT_POKE:
		return space_patch(&tasks->kernel, record->poke,
				   time_of_change(record), all_spaces(tasks));
	case PERF_RECORD_COMM:
		return on_comm(tasks, record);
	case PERF_RECORD_FORK:
		return on_fork(tasks, record);
	case PERF_RECORD_EXIT:
		on_thread_exit(tasks, record->task.tid);
		return 0;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		tasks->cpu_wide = true;
		return on_sighting(tasks, record);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SAMPLE:
		return on_sighting(tasks, record);
	default:
		return 0;
	}
}

int tasks_update(struct tasks *tasks, const struct record *record)
{
	if (map_jit_loads(tasks, record->time) || apply(tasks, record))
		return -ENOMEM;
	return tasks->out_of_memory ? -ENOMEM : 0;
}

int tasks_check_limits(const struct tasks *tasks, struct perfaux_error *err)
{
	if (tasks->threads.len > MAX_THREADS)
		return fail(err, -EFBIG, "over the limit of %d threads at once",
			    MAX_THREADS);
	if (tasks->nr_mappings > MAX_MAPPINGS)
		return fail(err, -EFBIG,
			    "over the limit of %d mappings at once",
			    MAX_MAPPINGS);
	return image_store_check_limits(tasks->images, err);
}

void tasks_free(struct tasks *tasks)
{
	roster_put(tasks->roster);
	tasks->roster = NULL;
	table_free(&tasks->changed);
	table_for_each(slot, &tasks->threads) {
		struct thread *thread = slot->value;

		leave_process(tasks, thread->process);
		free(thread);
	}
	table_free(&tasks->threads);
	table_free(&tasks->processes);
	order_free(&tasks->jit_loads);
	space_put(tasks->kernel);
}
