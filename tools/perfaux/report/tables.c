// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "report.h"

#define MAX_BINARY_WIDTH 32
#define MAX_REPEATED_FRAMES 8

struct row {
	uint32_t number; /* of a label or a node */
	uint32_t counted_for; /* the last stack in .total, which may recurse */
	uint64_t self, total;
};

void put_heading(FILE *out, const struct calltree *tree)
{
	const char *unit = calltree_unit(tree);

	fprintf(out, "%" PRIu64 " %.*s", tree->total,
		(int)strlen(unit) - (tree->total == 1), unit);
	if (tree->weight == WEIGHT_INSTRUCTIONS) {
		fputs(" in the trace", out);
	} else if (tree->event) {
		fputs(" of ", out);
		put_text(out, tree->event, NULL);
	}
}

static int hottest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->self != b->self)
		return a->self < b->self ? 1 : -1;
	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	return (a->number > b->number) - (a->number < b->number);
}

/* Sorts the rows, and returns how many of them to print. */
static size_t rank(struct row *rows, size_t count, size_t lines)
{
	size_t shown = 0;

	qsort(rows, count, sizeof(*rows), hottest_first);
	while (shown < count && shown < lines && rows[shown].total)
		shown++;
	return shown;
}

static double percent(const struct calltree *tree, uint64_t weight)
{
	return 100.0 * weight / tree->total;
}

static struct row *add_up_functions(const struct calltree *tree)
{
	struct row *rows = must(calloc(tree->labels.last + 1, sizeof(*rows)));
	const struct counter *nodes = tree->nodes.at;

	for (uint32_t leaf = 1; leaf <= tree->nodes.last; leaf++) {
		if (!nodes[leaf].count)
			continue;
		rows[nodes[leaf].a].self += nodes[leaf].count;
		for (uint32_t node = leaf; nodes[node].parent;
		     node = nodes[node].parent) {
			struct row *row = &rows[nodes[node].a];

			if (row->counted_for != leaf)
				row->total += nodes[leaf].count;
			row->counted_for = leaf;
			row->number = nodes[node].a;
		}
	}
	return rows;
}

void put_hot_functions(FILE *out, const struct calltree *tree, size_t lines)
{
	struct row *rows = add_up_functions(tree);
	size_t shown = rank(rows, tree->labels.last + 1, lines);
	int width = strlen("Binary");

	for (size_t i = 0; i < shown; i++) {
		int len = strlen(calltree_binary(tree, rows[i].number));

		if (len > width && len <= MAX_BINARY_WIDTH)
			width = len;
	}
	fprintf(out, "\nHot functions\n%9s %8s %11s  %-*s  Function\n", "Self",
		"Total", "Count", width, "Binary");
	for (size_t i = 0; i < shown; i++) {
		const char *binary = calltree_binary(tree, rows[i].number);
		int len = strlen(binary);

		fprintf(out, "%8.2f%% %7.2f%% %11" PRIu64 "  ",
			percent(tree, rows[i].self),
			percent(tree, rows[i].total), rows[i].self);
		put_text(out, binary, NULL);
		fprintf(out, "%*s  ", len < width ? width - len : 0, "");
		put_text(out, calltree_name(tree, rows[i].number), NULL);
		fputc('\n', out);
	}
	free(rows);
}

/* The last of the frames that @node's path need not repeat from @first's, or 0. */
static uint32_t shared_start(const struct calltree *tree, uint32_t first,
			     uint32_t node)
{
	const struct counter *nodes = tree->nodes.at;
	size_t shared = 0;

	while (node != first) {
		if (node > first)
			node = nodes[node].parent;
		else
			first = nodes[first].parent;
	}
	for (; first; first = nodes[first].parent)
		shared++;
	return shared > MAX_REPEATED_FRAMES ? nodes[node].parent : 0;
}

void put_hot_paths(FILE *out, const struct calltree *tree, size_t lines)
{
	struct row *rows = must(calloc(tree->nodes.last + 1, sizeof(*rows)));
	size_t shown;

	for (uint32_t node = 1; node <= tree->nodes.last; node++) {
		rows[node].number = node;
		rows[node].self = rows[node].total = tree->nodes.at[node].count;
	}
	shown = rank(rows, tree->nodes.last + 1, lines);
	fprintf(out,
		"\nHot call paths\n%9s %11s  Thread > callers > function\n",
		"Self", "Count");
	for (size_t i = 0; i < shown; i++) {
		uint32_t above =
			i ? shared_start(tree, rows[0].number, rows[i].number) :
			    0;

		fprintf(out, "%8.2f%% %11" PRIu64 "  %s",
			percent(tree, rows[i].self), rows[i].self,
			above ? "... > " : "");
		calltree_put_path(out, tree, above, rows[i].number, " > ",
				  NULL);
		fputc('\n', out);
	}
	free(rows);
}
