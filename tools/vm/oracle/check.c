// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * check [OPTION...] RECORDING LOG
 *
 * Judges libperfaux's history for each sample of RECORDING by the plugin's LOG
 * of the same run. The nth sample on a CPU is the nth that the log has there.
 * Prints one line of totals, and fails if any history is wrong or if over 10% of
 * the synchronised windows give less than they show. The limit of 1% is for the
 * sum of many runs, and so for the caller to check.
 */
#include <err.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "doubts.h"
#include "judge.h"
#include "log.h"
#include "windows.h"

#define MAX_CALLCHAIN 64
#define MAX_BRANCHES 256

static struct {
	char *symfs, *buildid_dir, *jit, *plant;
	int cut, explain;
	gboolean kernel, whole_window, frame_pointers, namespace, only_right;
	gboolean decoders, paused, by_thread, last_run, kernel_ip, completed;
} args = { .explain = 2 };

static const GOptionEntry options[] = {
	{ "symfs", 0, 0, G_OPTION_ARG_FILENAME, &args.symfs,
	  "where the guest's files are", "FOLDER" },
	{ "buildid-dir", 0, 0, G_OPTION_ARG_FILENAME, &args.buildid_dir,
	  "the guest's build-ID cache", "FOLDER" },
	{ "jit", 0, 0, G_OPTION_ARG_FILENAME, &args.jit,
	  "generated code: its address, then its bytes", "FILE" },
	{ "kernel", 0, 0, G_OPTION_ARG_NONE, &args.kernel,
	  "the kernel was traced and watched", NULL },
	{ "kernel-ip", 0, 0, G_OPTION_ARG_NONE, &args.kernel_ip,
	  "samples have an address in a kernel that was not traced", NULL },
	{ "namespace", 0, 0, G_OPTION_ARG_NONE, &args.namespace,
	  "a PID namespace: other TIDs, and no context IDs", NULL },
	{ "only-right", 0, 0, G_OPTION_ARG_NONE, &args.only_right,
	  "do not demand that history be complete", NULL },
	{ "last-run", 0, 0, G_OPTION_ARG_NONE, &args.last_run,
	  "demand only what ran since the thread last left the kernel", NULL },
	{ "by-thread", 0, 0, G_OPTION_ARG_NONE, &args.by_thread,
	  "samples name no CPU, so count them in each thread", NULL },
	{ "paused", 0, 0, G_OPTION_ARG_NONE, &args.paused,
	  "the recording keeps only the samples that paused trace", NULL },
	{ "whole-window", 0, 0, G_OPTION_ARG_NONE, &args.whole_window,
	  "judge every branch of each window", NULL },
	{ "frame-pointers", 0, 0, G_OPTION_ARG_NONE, &args.frame_pointers,
	  "compare with the recorded callchains too", NULL },
	{ "completed", 0, 0, G_OPTION_ARG_NONE, &args.completed,
	  "judge the recorded callchains, once they are completed", NULL },
	{ "decoders", 0, 0, G_OPTION_ARG_NONE, &args.decoders,
	  "compare the two decoders too", NULL },
	{ "cut", 0, 0, G_OPTION_ARG_INT, &args.cut,
	  "first cut the start off each window", "SEED" },
	{ "plant", 0, 0, G_OPTION_ARG_STRING, &args.plant,
	  "spoil the history, to test this program",
	  "branch|frame|late|no-branch|no-frame" },
	{ "explain", 0, 0, G_OPTION_ARG_INT, &args.explain,
	  "show this many failures of each kind", "N" },
	{}
};

static struct {
	int samples, with_history, synchronised, complete, wrong, zero_ip,
		excused;
	uint64_t frames, branches;
	struct holes holes;
} totals;

/* A recording's samples, in the order that the log asks for them. */
struct reader {
	struct perfaux *pa;
	GHashTable *waiting; /* a GQueue for each CPU or thread */
};

struct jit {
	char *file;
	size_t size;
};

static int read_jit(void *arg,
		    const struct perfaux_context *context G_GNUC_UNUSED,
		    uint64_t addr, struct perfaux_code *code)
{
	const struct jit *jit = arg;

	*code = (struct perfaux_code){
		.size = jit->size - sizeof(code->start),
		.bytes = jit->file + sizeof(code->start),
	};
	memcpy(&code->start, jit->file, sizeof(code->start));
	return addr - code->start < code->size;
}

static struct perfaux_sample *copy_sample(const struct perfaux_sample *sample)
{
	struct perfaux_sample *copy = g_memdup2(sample, sizeof(*sample));
	/* The log has no such address, so judge from where the user's code was. */
	bool skip = args.kernel_ip && is_kernel(sample->ip) &&
		    sample->nr_callchain && sample->callchain[0] == sample->ip;

	copy->nr_callchain -= skip;
	copy->callchain = g_memdup2(sample->callchain + skip,
				    copy->nr_callchain * sizeof(uint64_t));
	copy->branches =
		g_memdup2(sample->branches,
			  sample->nr_branches * sizeof(*sample->branches));
	copy->detail = g_strdup(sample->detail);
	return copy;
}

static void free_sample(struct perfaux_sample *sample)
{
	g_free((void *)sample->callchain);
	g_free((void *)sample->branches);
	g_free((void *)sample->detail);
	g_free(sample);
}

static GQueue *find_queue(struct reader *reader, uint32_t cpu, uint32_t tid)
{
	void *key = GUINT_TO_POINTER(args.by_thread ? tid : cpu);

	if (!args.by_thread && cpu >= MAX_CPUS)
		errx(2, "a sample names no CPU");
	if (!g_hash_table_contains(reader->waiting, key))
		g_hash_table_insert(reader->waiting, key, g_queue_new());
	return g_hash_table_lookup(reader->waiting, key);
}

/* Returns false at the end of the recording. */
static bool read_sample(struct reader *reader)
{
	const struct perfaux_sample *sample;
	struct perfaux_error error;
	int ret = perfaux_next(reader->pa, &sample, &error);

	if (ret < 0)
		errx(2, "%s", error.message);
	if (ret)
		g_queue_push_tail(find_queue(reader, sample->cpu, sample->tid),
				  copy_sample(sample));
	return ret;
}

/* The next sample of @truth's CPU or thread, or NULL. */
static struct perfaux_sample *next_sample(struct reader *reader,
					  const struct truth *truth)
{
	GQueue *queue = find_queue(reader, truth->cpu, truth->tid);

	while (g_queue_is_empty(queue) && read_sample(reader))
		;
	return g_queue_pop_head(queue);
}

static void close_queue(void *queue)
{
	if (!g_queue_is_empty(queue))
		errx(2, "the recording has a sample that the log lacks");
	g_queue_free(queue);
}

static void open_reader(struct reader *reader, const char *path,
			const struct perfaux_opts *opts)
{
	struct perfaux_error error;

	reader->waiting = g_hash_table_new_full(NULL, NULL, NULL, close_queue);
	reader->pa = perfaux_open(path, opts, &error);
	if (!reader->pa)
		errx(2, "%s", error.message);
}

static void close_reader(struct reader *reader)
{
	read_sample(reader);
	g_hash_table_unref(reader->waiting);
	perfaux_close(reader->pa, NULL);
}

/* A single wrong entry must fail a run, so those are planted only once. */
static void plant(struct perfaux_sample *sample)
{
	const char *what = args.plant;

	if (!what || sample->nr_branches < 2 || sample->nr_callchain < 2)
		return;
	if (!strcmp(what, "no-branch")) {
		sample->nr_branches--;
	} else if (!strcmp(what, "no-frame")) {
		sample->nr_callchain--;
	} else if (!totals.wrong) {
		struct perfaux_branch *branches = (void *)sample->branches;
		uint64_t *callchain = (void *)sample->callchain;

		if (!strcmp(what, "branch"))
			branches[sample->nr_branches - 1].to += 4;
		else if (!strcmp(what, "frame"))
			callchain[sample->nr_callchain - 1] += 4;
		else if (!strcmp(what, "late"))
			memmove(branches, branches + 1,
				--sample->nr_branches * sizeof(*branches));
		else
			errx(2, "cannot plant %s", what);
	}
}

/*
 * Finds the time from which the sample's window shows what the thread did.
 * It shows nothing from before the thread last came onto this CPU, because
 * the thread may have run elsewhere. Returns false if there is no window.
 */
static bool find_start(struct windows *windows, const struct truth *truth,
		       int64_t *start)
{
	bool found = truth->traced;

	*start = truth->fresh_trace;
	if (truth->x86) {
		found &= truth->shown >= 0;
		*start = MAX(*start, truth->now - truth->shown);
	} else if (windows_exist(windows)) {
		int64_t atoms = windows_next(windows, truth->cpu, args.kernel);

		found = atoms != WINDOW_NO_SYNC;
		*start = truth->now - atoms;
	}
	*start = MAX(*start, MAX(truth->switched_in, truth->handled));
	/* With no context IDs, a signal looks like a switch of task. */
	if (args.namespace)
		*start = MAX(*start, truth->diverted);
	if (args.last_run)
		*start = MAX(*start, truth->resumed);
	return found && !args.only_right;
}

/* A whole window is long enough to meet the doubts in doubts.h. */
static int64_t skip_doubts(struct windows *windows, const struct truth *truth,
			   int64_t start)
{
	int64_t sure = after_replaced_code(truth, start);

	if (args.kernel)
		sure = MAX(sure, after_seeming_handler(truth, start));
	if (args.paused)
		sure = MAX(sure, after_seeming_resume(truth, windows));
	totals.excused += sure > start;
	return sure;
}

static void report(const char *problem, int count,
		   const struct perfaux_sample *sample,
		   const struct truth *truth, int64_t start)
{
	if (count > args.explain)
		return;
	fprintf(stderr, "sample %d has %s\n", totals.samples, problem);
	explain(stderr, sample, truth, start);
}

/* The kernel's idea of the current thread lags a little behind a switch. */
static bool is_same_sample(const struct perfaux_sample *sample,
			   const struct truth *truth)
{
	/* On x86 a counter's sample may be in the kernel too, or not. */
	if (args.kernel_ip && (!truth->x86 || is_kernel(sample->ip)))
		return is_kernel(sample->ip) &&
		       (truth->in_syscall || truth->x86) &&
		       sample->tid == truth->tid;
	if (sample->ip && sample->ip != truth->pc)
		return false;
	return args.namespace || sample->tid == truth->tid || !sample->ip ||
	       is_kernel(sample->ip);
}

static void judge(const struct perfaux_sample *sample,
		  const struct perfaux_sample *recorded,
		  const struct truth *truth, struct windows *windows,
		  const struct perfaux_opts *opts)
{
	int64_t start;
	bool synchronised = find_start(windows, truth, &start);
	const char *problem =
		args.completed ?
			judge_completed(sample, truth,
					synchronised ? start : INT64_MAX,
					&totals.holes) :
			judge_wrong(sample, truth, opts);

	totals.samples++;
	if (!is_same_sample(sample, truth)) {
		explain(stderr, sample, truth, start);
		errx(2, "sample %d is not the log's", totals.samples);
	}
	if (sample->status == PERFAUX_OK) {
		totals.with_history++;
		totals.zero_ip += !sample->ip;
		totals.frames += sample->nr_callchain;
		totals.branches += sample->nr_branches;
	}

	if (!problem && recorded)
		problem = judge_frame_pointers(sample, recorded);
	if (problem)
		report(problem, ++totals.wrong, sample, truth, start);
	if (!synchronised)
		return;

	totals.synchronised++;
	if (problem)
		return;
	if (args.whole_window)
		start = skip_doubts(windows, truth, start);
	problem = judge_incomplete(sample, truth, start, opts);
	if (problem)
		report(problem, totals.synchronised - totals.complete, sample,
		       truth, start);
	else
		totals.complete++;
}

static void judge_all(const char *path, const char *log,
		      struct windows *windows, const struct perfaux_opts *opts)
{
	struct replay *replay = replay_open(log, args.kernel);
	struct perfaux_opts as_recorded = *opts;
	struct reader traced, recorded;
	const struct truth *truth;

	open_reader(&traced, path, opts);
	as_recorded.flags = PERFAUX_F_NO_CALLCHAIN | PERFAUX_F_NO_BRANCHES;
	if (args.frame_pointers)
		open_reader(&recorded, path, &as_recorded);

	while ((truth = replay_next_sample(replay))) {
		struct perfaux_sample *sample, *other = NULL;

		if (args.paused && !truth->just_paused)
			continue;
		sample = next_sample(&traced, truth);
		if (!sample)
			errx(2, "the log has a sample that CPU %u lacks",
			     truth->cpu);
		if (args.frame_pointers)
			other = next_sample(&recorded, truth);
		plant(sample);
		judge(sample, other, truth, windows, opts);
		free_sample(sample);
		if (other)
			free_sample(other);
	}

	close_reader(&traced);
	if (args.frame_pointers)
		close_reader(&recorded);
	replay_close(replay);
}

static struct digest {
	uint64_t hash, ranges;
} digest;

static int add_to_digest(void *arg G_GNUC_UNUSED,
			 const struct perfaux_element *elements, size_t count)
{
	for (const struct perfaux_element *e = elements; count--; e++) {
		uint64_t shape = (uint64_t)e->size << 32 | e->kind << 16 |
				 e->detail << 8 | e->flags;

		if (e->kind != PERFAUX_RANGE && e->kind != PERFAUX_EXCEPTION)
			continue;
		digest.ranges += e->kind == PERFAUX_RANGE;
		digest.hash = (digest.hash ^ e->value) * 0x100000001b3;
		digest.hash = (digest.hash ^ shape) * 0x100000001b3;
		digest.hash ^= digest.hash >> 32;
	}
	return 0;
}

static struct digest decode_with(const char *path, struct perfaux_opts opts,
				 enum perfaux_backend backend)
{
	struct perfaux_error error;

	opts.backend = backend;
	digest = (struct digest){};
	if (perfaux_decode_file(path, &opts, add_to_digest, &error) < 0)
		errx(2, "%s", error.message);
	return digest;
}

/* Returns the number of ranges, on all of which the decoders agree. */
static uint64_t compare_decoders(const char *path,
				 const struct perfaux_opts *opts)
{
	struct digest native = decode_with(path, *opts, PERFAUX_BACKEND_NATIVE);
	struct digest other = decode_with(path, *opts, PERFAUX_BACKEND_OPENCSD);

	if (!native.ranges || native.hash != other.hash)
		errx(1,
		     "the decoders differ: %" PRIu64 " native ranges, %" PRIu64
		     " from OpenCSD",
		     native.ranges, other.ranges);
	return native.ranges;
}

static void print_totals(const struct windows *windows, uint64_t ranges)
{
	double with_history = MAX(totals.with_history, 1);

	printf("samples=%d history=%d synchronised=%d complete=%d wrong=%d "
	       "excused=%d zero_ip=%d depth=%.1f branches=%.0f ranges=%" PRIu64
	       " framed=%d\n",
	       totals.samples, totals.with_history, totals.synchronised,
	       totals.complete, totals.wrong, totals.excused, totals.zero_ip,
	       (double)totals.frames / with_history,
	       (double)totals.branches / with_history, ranges,
	       windows_framed(windows));
	if (args.completed)
		printf("marked=%d unmarked=%d\n", totals.holes.marked,
		       totals.holes.unmarked);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	g_autoptr(GOptionContext)
		parser = g_option_context_new("RECORDING LOG");
	struct perfaux_opts opts = {
		.size = sizeof(opts),
		.flags = PERFAUX_F_IGNORE_RECORDED,
		.max_callchain = MAX_CALLCHAIN,
		.max_branches = MAX_BRANCHES,
	};
	g_autofree char *path = NULL;
	struct windows *windows;
	struct jit jit = {};
	uint64_t ranges = 0;

	g_option_context_add_main_entries(parser, options, NULL);
	if (!g_option_context_parse(parser, &argc, &argv, NULL) || argc != 3)
		errx(2, "bad arguments: see --help");

	opts.symfs = args.symfs;
	opts.buildid_dir = args.buildid_dir;
	if (args.whole_window)
		opts.flags |= PERFAUX_F_WHOLE_WINDOW;
	if (args.completed)
		opts.flags = PERFAUX_F_COMPLETE_CALLCHAINS;
	if (args.jit) {
		if (!g_file_get_contents(args.jit, &jit.file, &jit.size,
					 NULL) ||
		    jit.size <= sizeof(uint64_t))
			errx(2, "cannot read %s", args.jit);
		opts.code = read_jit;
		opts.arg = &jit;
	}

	windows = windows_open(argv[1]);
	path = g_strconcat(argv[1], args.cut ? ".cut" : "", NULL);
	if (args.cut)
		windows_cut(windows, args.cut, path);
	judge_all(path, argv[2], windows, &opts);
	if (args.decoders)
		ranges = compare_decoders(path, &opts);
	print_totals(windows, ranges);
	windows_close(windows);
	g_free(jit.file);

	return !totals.samples || totals.wrong ||
	       totals.complete * 100 < totals.synchronised * 90;
}
