// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A QEMU plugin that follows kernel functions from entry to return, callees
 * included, on a guest with one CPU. For each it reports how many instructions
 * a call takes, which ones ran, and at which of them an NMI was taken.
 *
 *   out=FILE            where the report goes
 *   vectors=ADDRESS     the exception vectors
 *   nmi=ADDRESS         the NMI's handler; calls under it are not followed
 *   follow=ADDRESS[/N]  a function, perhaps only when its second argument is N
 *
 * The report has one line for each length of call, and each instruction:
 *
 *   call FUNCTION LENGTH COUNT
 *   insn FUNCTION ADDRESS UNMASKED NMIS
 *
 * FUNCTION counts the follow options from 0. UNMASKED is 1 if the instruction
 * ever ran with PSTATE.I clear. An NMI counts for the instruction that it kept
 * waiting.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qemu-plugin.h>

#define MAX_FUNCTIONS 8
#define INSN_SIZE 4
#define INSN_ERET 0xd69f03e0
#define PSTATE_I 0x80
#define VECTORS_SIZE 0x800
#define VECTOR_SIZE 0x80

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

struct insn {
	bool unmasked;
	uint64_t nmis;
};

struct function {
	uint64_t entry, argument;
	bool any_argument;
	uint64_t return_address, length;
	GHashTable *insns, *calls;
};

struct block {
	uint64_t pc;
	size_t count;
	bool ends_in_eret;
	/* The functions that have noted this block already, by bit. */
	unsigned int noted, noted_unmasked;
};

static struct function functions[MAX_FUNCTIONS];
static unsigned int nr_functions;
static uint64_t vectors, nmi_handler;
static FILE *out;

/* The functions that are running, by bit, and the exceptions on top of them. */
static unsigned int running, exceptions;
static bool nmi_pending;
/* Set while an NMI runs that interrupted none of the functions. */
static uint64_t nmi_return_address;

/* While this is 0, the translated code does not call on_block(). */
static qemu_plugin_u64 watching;

static struct qemu_plugin_register *x1, *x30, *cpsr;

static uint64_t read_register(struct qemu_plugin_register *reg)
{
	static GByteArray *bytes;
	uint64_t value = 0;

	if (!bytes)
		bytes = g_byte_array_new();
	g_byte_array_set_size(bytes, 0);
	qemu_plugin_read_register(reg, bytes);
	memcpy(&value, bytes->data, MIN(bytes->len, sizeof(value)));
	return GUINT64_FROM_LE(value);
}

static struct insn *insn_at(struct function *f, uint64_t pc)
{
	struct insn *insn = g_hash_table_lookup(f->insns, (gpointer)pc);

	if (!insn) {
		insn = g_new0(struct insn, 1);
		g_hash_table_insert(f->insns, (gpointer)pc, insn);
	}
	return insn;
}

static void leave_functions(uint64_t pc)
{
	for (unsigned int i = 0; i < nr_functions; i++) {
		struct function *f = &functions[i];
		gpointer length = (gpointer)f->length;
		uint64_t calls;

		if (!(running & 1 << i) || pc != f->return_address)
			continue;
		calls = (uint64_t)g_hash_table_lookup(f->calls, length);
		g_hash_table_insert(f->calls, length, (gpointer)(calls + 1));
		running &= ~(1 << i);
	}
}

static void enter_functions(uint64_t pc)
{
	for (unsigned int i = 0; i < nr_functions; i++) {
		struct function *f = &functions[i];

		if (pc != f->entry || running & 1 << i)
			continue;
		if (!f->any_argument &&
		    (uint32_t)read_register(x1) != f->argument)
			continue;
		f->return_address = read_register(x30);
		f->length = 0;
		running |= 1 << i;
	}
}

static void note_block(struct block *b)
{
	unsigned int fresh = running & ~b->noted_unmasked;
	bool unmasked = fresh && !(read_register(cpsr) & PSTATE_I);

	if (!unmasked)
		fresh &= ~b->noted;
	for (unsigned int i = 0; i < nr_functions; i++) {
		struct function *f = &functions[i];

		if (!(running & 1 << i))
			continue;
		f->length += b->count;
		if (nmi_pending)
			insn_at(f, b->pc)->nmis++;
		for (size_t n = 0; fresh & 1 << i && n < b->count; n++)
			insn_at(f, b->pc + n * INSN_SIZE)->unmasked |= unmasked;
	}
	b->noted |= fresh;
	if (unmasked)
		b->noted_unmasked |= fresh;
}

static bool is_vector(uint64_t pc)
{
	return pc - vectors < VECTORS_SIZE && pc % VECTOR_SIZE == 0;
}

static void on_block(unsigned int vcpu, void *data)
{
	struct block *b = data;

	if (running && is_vector(b->pc))
		exceptions++;

	if (exceptions) {
		nmi_pending |= b->pc == nmi_handler;
		exceptions -= b->ends_in_eret;
	} else if (nmi_return_address) {
		if (b->pc == nmi_return_address)
			nmi_return_address = 0;
	} else if (b->pc == nmi_handler) {
		nmi_return_address = read_register(x30);
	} else {
		leave_functions(b->pc);
		enter_functions(b->pc);
		note_block(b);
		nmi_pending = false;
	}
	qemu_plugin_u64_set(watching, vcpu, running || nmi_return_address);
}

static bool is_entry(uint64_t pc)
{
	for (unsigned int i = 0; i < nr_functions; i++)
		if (pc == functions[i].entry)
			return true;
	return pc == nmi_handler;
}

static void on_translation(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	uint64_t pc = qemu_plugin_tb_vaddr(tb);
	struct block *b;
	uint32_t last;

	(void)id;
	if (!(pc >> 63))
		return;
	b = g_new0(struct block, 1);
	b->pc = pc;
	b->count = qemu_plugin_tb_n_insns(tb);
	qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, b->count - 1), &last,
			      sizeof(last));
	b->ends_in_eret = GUINT32_FROM_LE(last) == INSN_ERET;

	qemu_plugin_register_vcpu_tb_exec_cond_cb(
		tb, on_block, QEMU_PLUGIN_CB_R_REGS,
		is_entry(pc) ? QEMU_PLUGIN_COND_ALWAYS : QEMU_PLUGIN_COND_NE,
		watching, 0, b);
}

static void on_vcpu(qemu_plugin_id_t id, unsigned int vcpu)
{
	GArray *all = qemu_plugin_get_registers();

	(void)id;
	(void)vcpu;
	for (guint i = 0; i < all->len; i++) {
		const qemu_plugin_reg_descriptor *reg =
			&g_array_index(all, qemu_plugin_reg_descriptor, i);

		if (!strcmp(reg->name, "x1"))
			x1 = reg->handle;
		else if (!strcmp(reg->name, "x30"))
			x30 = reg->handle;
		else if (!strcmp(reg->name, "cpsr"))
			cpsr = reg->handle;
	}
	g_array_free(all, true);
	if (!x1 || !x30 || !cpsr)
		g_error("the guest is not arm64");
}

static void on_quit(qemu_plugin_id_t id, void *data)
{
	GHashTableIter iter;
	gpointer key, value;

	(void)id;
	(void)data;
	for (unsigned int i = 0; i < nr_functions; i++) {
		g_hash_table_iter_init(&iter, functions[i].calls);
		while (g_hash_table_iter_next(&iter, &key, &value))
			fprintf(out, "call %u %" PRIu64 " %" PRIu64 "\n", i,
				(uint64_t)key, (uint64_t)value);

		g_hash_table_iter_init(&iter, functions[i].insns);
		while (g_hash_table_iter_next(&iter, &key, &value)) {
			const struct insn *insn = value;

			fprintf(out, "insn %u %" PRIx64 " %d %" PRIu64 "\n", i,
				(uint64_t)key, insn->unmasked, insn->nmis);
		}
	}
	if (fclose(out))
		perror("cannot write the plugin's report");
}

static bool parse_address(const char *text, uint64_t *address)
{
	char *end;

	*address = strtoull(text, &end, 16);
	return *address && !*end;
}

static bool parse_function(const char *text)
{
	struct function *f = &functions[nr_functions];
	char *end;

	if (nr_functions == MAX_FUNCTIONS)
		return false;
	nr_functions++;
	f->insns = g_hash_table_new(NULL, NULL);
	f->calls = g_hash_table_new(NULL, NULL);
	f->entry = strtoull(text, &end, 16);
	f->any_argument = *end != '/';
	if (!f->any_argument)
		f->argument = strtoull(end + 1, &end, 0);
	return f->entry && !*end;
}

static bool parse_option(const char *option)
{
	const char *value = strchr(option, '=');

	if (!value++)
		return false;
	if (g_str_has_prefix(option, "vectors="))
		return parse_address(value, &vectors);
	if (g_str_has_prefix(option, "nmi="))
		return parse_address(value, &nmi_handler);
	if (g_str_has_prefix(option, "follow="))
		return parse_function(value);
	if (g_str_has_prefix(option, "out=") && !out) {
		out = fopen(value, "we");
		return out;
	}
	return false;
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id,
					   const qemu_info_t *info, int argc,
					   char **argv)
{
	for (int i = 0; i < argc; i++) {
		if (!parse_option(argv[i])) {
			fprintf(stderr, "cannot use the option %s\n", argv[i]);
			return -1;
		}
	}
	if (!out || !vectors || !nr_functions) {
		fprintf(stderr, "out, vectors and follow are required\n");
		return -1;
	}
	if (!info->system_emulation || info->system.max_vcpus != 1) {
		fprintf(stderr, "the guest must be a system with one CPU\n");
		return -1;
	}

	watching.score = qemu_plugin_scoreboard_new(sizeof(uint64_t));
	qemu_plugin_register_vcpu_init_cb(id, on_vcpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_atexit_cb(id, on_quit, NULL);
	return 0;
}
