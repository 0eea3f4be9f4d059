// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * A QEMU plugin that counts what really ran, with no trace and no decoder.
 *
 *   -plugin exact.so,folder=DIR[,kernel=on]
 *
 * It follows single-threaded programs that are linked each into a slot of its
 * own, 0x10000000, 0x11000000 and so on, and not their libraries. At exit it
 * writes DIR/10000000 and so on, with addresses in hex:
 *
 *   instructions COUNT
 *   branch FROM TO COUNT               a taken branch; TO is 0 from the PLT
 *   context NUMBER PARENT RETURN       the calls that were open; 0 is none
 *   block CONTEXT FIRST LAST COUNT     instructions that ran in a context
 *
 * With kernel=on it also writes DIR/10000000.kernel and so on, with no contexts:
 * what the kernel ran on a program's CPU between two of its instructions, if no
 * other user code ran meanwhile. So link such a program statically.
 */
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <qemu-plugin.h>

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

#define FIRST_SLOT 0x10000000
#define SLOT_SIZE 0x1000000
#define NR_SLOTS 16
#define MAX_CPUS 8
#define MAX_EXCURSION (1 << 20) /* blocks; after that, the program has ended */

enum exit_kind {
	FALLS_THROUGH,
	CONDITIONAL,
	JUMPS,
	CALLS,
	RETURNS,
	LEAVES, /* for a library, which may call back or unwind */
};

struct block {
	struct program *program;
	uint64_t first, last;
	enum exit_kind exit;
	GHashTable *targets, *contexts; /* counts, by address and by number */
};

struct context {
	struct context *parent;
	uint64_t returns_to;
	size_t number;
	GHashTable *callees; /* by .returns_to */
	uint64_t sp; /* at the latest such call */
};

struct program {
	GPtrArray *blocks, *contexts;
	struct context *context;
	struct block *left; /* whose last instruction has just run */
	struct block *open; /* which has begun, and has yet to reach its branch */
	uint64_t instructions;
	/* Each program has its own copy of the kernel's blocks, to count in. */
	struct program *kernel;
	GHashTable *copies;
};

/* The kernel's blocks that a CPU has run since it left a program. */
struct excursion {
	struct program *from;
	GPtrArray *blocks;
};

static struct program programs[NR_SLOTS];
static struct qemu_plugin_register *sp_handles[MAX_CPUS];
static GByteArray *buffer;
static char *folder;
static bool follows_kernel;
static struct excursion excursions[MAX_CPUS];

static void count(GHashTable *counts, uint64_t key)
{
	char *old = g_hash_table_lookup(counts, GSIZE_TO_POINTER(key));

	g_hash_table_insert(counts, GSIZE_TO_POINTER(key),
			    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(old) + 1));
}

static uint64_t read_sp(unsigned int cpu)
{
	uint64_t sp;

	g_byte_array_set_size(buffer, 0);
	if (qemu_plugin_read_register(sp_handles[cpu], buffer) != sizeof(sp))
		g_error("cannot read SP");
	memcpy(&sp, buffer->data, sizeof(sp));
	return sp;
}

static struct context *new_context(struct program *program, uint64_t returns_to)
{
	struct context *context = g_new0(struct context, 1);

	context->parent = program->context;
	context->returns_to = returns_to;
	context->number = program->contexts->len;
	context->callees = g_hash_table_new(NULL, NULL);
	g_ptr_array_add(program->contexts, context);
	return context;
}

static void enter(struct program *program, uint64_t returns_to, uint64_t sp)
{
	GHashTable *callees = program->context->callees;
	void *key = GSIZE_TO_POINTER(returns_to);
	struct context *callee = g_hash_table_lookup(callees, key);

	if (!callee) {
		callee = new_context(program, returns_to);
		g_hash_table_insert(callees, key, callee);
	}
	callee->sp = sp;
	program->context = callee;
}

/* Going by SP makes longjmp() no different from a return. */
static void unwind(struct program *program, uint64_t sp)
{
	while (program->context->parent && program->context->sp <= sp)
		program->context = program->context->parent;
}

static void count_branch(const struct block *left, const struct block *block)
{
	if (left &&
	    (left->exit != CONDITIONAL || block->first != left->last + 4))
		count(left->targets, left->exit == LEAVES ? 0 : block->first);
}

static void count_block(const struct block *block)
{
	count(block->contexts, block->program->context->number);
	block->program->instructions += (block->last - block->first) / 4 + 1;
}

static void give_block(struct program *program, struct block *block)
{
	block->program = program;
	block->targets = g_hash_table_new(NULL, NULL);
	block->contexts = g_hash_table_new(NULL, NULL);
	g_ptr_array_add(program->blocks, block);
}

/*
 * A block is counted whole as it begins. If it then takes a page fault, the program comes
 * back at @resumed_at, so only what lies before that has run.
 */
static void take_back(struct block *block, uint64_t resumed_at)
{
	struct program *program = block->program;
	void *key = GSIZE_TO_POINTER(program->context->number);
	size_t times =
		GPOINTER_TO_SIZE(g_hash_table_lookup(block->contexts, key));
	struct block *part;

	g_hash_table_insert(block->contexts, key, GSIZE_TO_POINTER(times - 1));
	program->instructions -= (block->last - block->first) / 4 + 1;
	if (resumed_at == block->first)
		return;
	part = g_new(struct block, 1);
	*part = (struct block){ .first = block->first, .last = resumed_at - 4 };
	give_block(program, part);
	count_block(part);
}

static void count_excursion(struct program *program, const GPtrArray *blocks)
{
	const struct block *left = NULL;

	for (unsigned int i = 0; i < blocks->len; i++) {
		void *shared = g_ptr_array_index(blocks, i);
		struct block *block =
			g_hash_table_lookup(program->copies, shared);

		if (!block) {
			block = g_memdup2(shared, sizeof(*block));
			give_block(program->kernel, block);
			g_hash_table_insert(program->copies, shared, block);
		}
		count_branch(left, block);
		count_block(block);
		left = block->exit == FALLS_THROUGH ? NULL : block;
	}
}

static void on_kernel_block(unsigned int cpu, void *block)
{
	struct excursion *excursion = &excursions[cpu];

	if (excursion->blocks->len == MAX_EXCURSION)
		excursion->from = NULL;
	if (excursion->from)
		g_ptr_array_add(excursion->blocks, block);
}

static void on_other_block(unsigned int cpu, void *arg)
{
	(void)arg;
	excursions[cpu].from = NULL;
}

static void on_block(unsigned int cpu, void *arg)
{
	struct block *block = arg, *left = block->program->left;
	struct excursion *excursion = &excursions[cpu];
	struct program *program = block->program;

	if (excursion->from == program)
		count_excursion(program, excursion->blocks);
	g_ptr_array_set_size(excursion->blocks, 0);
	excursion->from = program;

	if (program->open && block->first >= program->open->first &&
	    block->first <= program->open->last)
		take_back(program->open, block->first);
	program->open = block->exit == FALLS_THROUGH ? NULL : block;
	program->left = NULL;
	count_branch(left, block);
	if (left && left->exit == CALLS)
		enter(program, left->last + 4, read_sp(cpu));
	else if (left && left->exit >= RETURNS)
		unwind(program, read_sp(cpu));
	count_block(block);
}

static void on_branch(unsigned int cpu, void *arg)
{
	struct block *block = arg;

	(void)cpu;
	block->program->left = block;
	block->program->open = NULL;
}

static enum exit_kind exit_of(const struct qemu_plugin_insn *insn)
{
	static const struct {
		uint32_t mask, value;
		enum exit_kind kind;
	} kinds[] = {
		{ 0xffffffff, 0xd61f0220, LEAVES }, /* BR X17, in the PLT */
		{ 0xfffffc1f, 0xd61f0000, JUMPS }, /* BR */
		{ 0xfffffc1f, 0xd63f0000, CALLS }, /* BLR */
		{ 0xfffffc1f, 0xd65f0000, RETURNS }, /* RET */
		{ 0xfc000000, 0x14000000, JUMPS }, /* B */
		{ 0xfc000000, 0x94000000, CALLS }, /* BL */
		{ 0xff000010, 0x54000000, CONDITIONAL }, /* B.cond */
		{ 0x7e000000, 0x34000000, CONDITIONAL }, /* CBZ, CBNZ */
		{ 0x7e000000, 0x36000000, CONDITIONAL }, /* TBZ, TBNZ */
	};
	uint32_t word = 0;

	qemu_plugin_insn_data(insn, &word, sizeof(word));
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if ((word & kinds[i].mask) == kinds[i].value)
			return kinds[i].kind;
	}
	return FALLS_THROUGH;
}

static void on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	uint64_t slot = (qemu_plugin_tb_vaddr(tb) - FIRST_SLOT) / SLOT_SIZE;
	bool kernel = follows_kernel && qemu_plugin_tb_vaddr(tb) >> 63;
	struct qemu_plugin_insn *last;
	struct block *block;

	(void)id;
	if (slot >= NR_SLOTS && !kernel) {
		if (follows_kernel)
			qemu_plugin_register_vcpu_tb_exec_cb(
				tb, on_other_block, QEMU_PLUGIN_CB_NO_REGS,
				NULL);
		return;
	}
	last = qemu_plugin_tb_get_insn(tb, qemu_plugin_tb_n_insns(tb) - 1);
	block = g_new(struct block, 1);
	*block = (struct block){
		.first = qemu_plugin_tb_vaddr(tb),
		.last = qemu_plugin_insn_vaddr(last),
		.exit = exit_of(last),
	};
	if (kernel) {
		qemu_plugin_register_vcpu_tb_exec_cb(
			tb, on_kernel_block, QEMU_PLUGIN_CB_NO_REGS, block);
		return;
	}
	give_block(&programs[slot], block);
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block,
					     QEMU_PLUGIN_CB_R_REGS, block);
	if (block->exit != FALLS_THROUGH)
		qemu_plugin_register_vcpu_insn_exec_cb(
			last, on_branch, QEMU_PLUGIN_CB_NO_REGS, block);
}

static void on_cpu(qemu_plugin_id_t id, unsigned int cpu)
{
	g_autoptr(GArray) registers = qemu_plugin_get_registers();

	(void)id;
	g_assert(cpu < MAX_CPUS);
	excursions[cpu].blocks = g_ptr_array_new();
	for (unsigned int i = 0; i < registers->len; i++) {
		qemu_plugin_reg_descriptor *r = &g_array_index(
			registers, qemu_plugin_reg_descriptor, i);

		if (!strcmp(r->name, "sp"))
			sp_handles[cpu] = r->handle;
	}
}

static void write_block(void *item, void *out)
{
	const struct block *block = item;
	GHashTableIter iter;
	void *key, *times;

	g_hash_table_iter_init(&iter, block->targets);
	while (g_hash_table_iter_next(&iter, &key, &times))
		fprintf(out, "branch %" PRIx64 " %zx %zu\n", block->last,
			GPOINTER_TO_SIZE(key), GPOINTER_TO_SIZE(times));
	g_hash_table_iter_init(&iter, block->contexts);
	while (g_hash_table_iter_next(&iter, &key, &times))
		fprintf(out, "block %zu %" PRIx64 " %" PRIx64 " %zu\n",
			GPOINTER_TO_SIZE(key), block->first, block->last,
			GPOINTER_TO_SIZE(times));
}

static void write_context(void *item, void *out)
{
	const struct context *context = item;

	if (context->parent)
		fprintf(out, "context %zu %zu %" PRIx64 "\n", context->number,
			context->parent->number, context->returns_to);
}

static void write_program(const struct program *program, int slot,
			  const char *suffix)
{
	g_autofree char *path = g_strdup_printf(
		"%s/%x%s", folder, FIRST_SLOT + slot * SLOT_SIZE, suffix);
	FILE *out;

	if (!program->instructions)
		return;
	out = fopen(path, "w");
	if (!out)
		g_error("cannot create %s", path);
	fprintf(out, "instructions %" PRIu64 "\n", program->instructions);
	g_ptr_array_foreach(program->contexts, write_context, out);
	g_ptr_array_foreach(program->blocks, write_block, out);
	if (fclose(out))
		g_error("cannot write %s", path);
}

static void on_exit_qemu(qemu_plugin_id_t id, void *arg)
{
	(void)id;
	(void)arg;
	for (int i = 0; i < NR_SLOTS; i++) {
		write_program(&programs[i], i, "");
		write_program(programs[i].kernel, i, ".kernel");
	}
}

static void start_program(struct program *program)
{
	program->blocks = g_ptr_array_new();
	program->contexts = g_ptr_array_new();
	program->context = new_context(program, 0);
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id,
					   const qemu_info_t *info, int argc,
					   char **argv)
{
	(void)info;
	follows_kernel = argc == 2 && !strcmp(argv[1], "kernel=on");
	if (argc != 1 + follows_kernel ||
	    !g_str_has_prefix(argv[0], "folder=")) {
		fputs("exact: give folder=DIR\n", stderr);
		return -1;
	}
	folder = g_strdup(argv[0] + strlen("folder="));
	buffer = g_byte_array_new();
	for (int i = 0; i < NR_SLOTS; i++) {
		programs[i].kernel = g_new0(struct program, 1);
		programs[i].copies = g_hash_table_new(NULL, NULL);
		start_program(&programs[i]);
		start_program(programs[i].kernel);
	}
	qemu_plugin_register_vcpu_init_cb(id, on_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	qemu_plugin_register_atexit_cb(id, on_exit_qemu, NULL);
	return 0;
}
