// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The symbols of an ELF file: those in its tables, and its PLT's entries. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include "image/symbols.h"

#define MAX_PLT_ENTRIES (1 << 20)

struct symtab {
	Elf *elf;
	Elf_Data *data; /* NULL if there is no table */
	size_t strings;
};

static struct symtab open_symtab(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr shdr;

	if (!section || !gelf_getshdr(section, &shdr) ||
	    (shdr.sh_type != SHT_SYMTAB && shdr.sh_type != SHT_DYNSYM))
		return (struct symtab){ 0 };
	return (struct symtab){ elf, elf_getdata(section, NULL), shdr.sh_link };
}

/* Returns its name, or NULL past the end. */
static const char *get_symbol(const struct symtab *table, int index,
			      GElf_Sym *sym)
{
	const char *name;

	if (!table->data || !gelf_getsym(table->data, index, sym))
		return NULL;
	name = elf_strptr(table->elf, table->strings, sym->st_name);
	return name ? name : "";
}

/* Functions, data, and the labels that hand-written assembly has for both. */
static bool wanted(Elf *elf, const GElf_Sym *sym, const char *name)
{
	int type = GELF_ST_TYPE(sym->st_info);
	int visibility = GELF_ST_VISIBILITY(sym->st_other);
	const char *section;
	GElf_Shdr shdr;
	size_t names;

	if (!*name || sym->st_shndx == SHN_UNDEF ||
	    sym->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(elf, sym->st_shndx), &shdr) ||
	    !(shdr.sh_flags & SHF_ALLOC))
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT)
		return true;
	/* Arm marks where code and data begin with "$x", "$d" and the like. */
	if (type != STT_NOTYPE || *name == '$' || visibility == STV_HIDDEN ||
	    visibility == STV_INTERNAL || elf_getshdrstrndx(elf, &names))
		return false;
	section = elf_strptr(elf, names, shdr.sh_name);
	return section && (strstr(section, "text") || strstr(section, "data"));
}

static int add_table(struct symbols *symbols, const struct elf_file *file,
		     const char *section)
{
	GElf_Shdr shdr;
	struct symtab table =
		open_symtab(file->elf, elf_file_section(file, section, &shdr));
	const char *name;
	GElf_Sym sym;

	for (int i = 0; !symbols->full && (name = get_symbol(&table, i, &sym));
	     i++) {
		struct symbol symbol = { .start = sym.st_value,
					 .typed = GELF_ST_TYPE(sym.st_info) !=
						  STT_NOTYPE };
		int binding = GELF_ST_BIND(sym.st_info);

		if (!wanted(file->elf, &sym, name))
			continue;
		/* The lowest bit of a Thumb function's address is set. */
		if (file->machine == EM_ARM &&
		    GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			symbol.start &= ~1ULL;
		symbol.end = symbol.start + sym.st_size;
		if (binding != STB_WEAK)
			symbol.binding = binding == STB_GLOBAL ?
						 BINDING_GLOBAL :
						 BINDING_LOCAL;
		if (symbols_add(symbols, symbol, name, ""))
			return -ENOMEM;
	}
	return 0;
}

struct slots {
	struct symtab table;
	VEC(GElf_Rela) list;
};

static int by_slot(const void *left, const void *right)
{
	const GElf_Rela *a = left, *b = right;

	return a->r_offset < b->r_offset ? -1 : a->r_offset > b->r_offset;
}

/* The relocations that have a PLT entry, in the order of those entries. */
static int read_slots(struct slots *slots, const struct elf_file *file)
{
	GElf_Shdr shdr;
	Elf_Scn *section = elf_file_section(file, ".rela.plt", &shdr);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Rela rela;

	if (!data || data->d_size > MAX_PLT_ENTRIES * sizeof(rela))
		return 0;
	slots->table =
		open_symtab(file->elf, elf_getscn(file->elf, shdr.sh_link));
	for (int i = 0; gelf_getrela(data, i, &rela); i++) {
		uint32_t type = GELF_R_TYPE(rela.r_info);

		if (type != (file->machine == EM_X86_64 ? R_X86_64_TLSDESC :
							  R_AARCH64_TLSDESC) &&
		    !vec_push(&slots->list, rela))
			return -ENOMEM;
	}
	if (slots->list.len)
		qsort(slots->list.at, slots->list.len, sizeof(rela), by_slot);
	return 0;
}

/* An entry for an indirect function takes the name of its resolver. */
static void name_slot(char *name, size_t size, const struct symbols *known,
		      const struct slots *slots, const GElf_Rela *rela,
		      uint64_t offset)
{
	const struct symbol *resolver = symbols_find(known, rela->r_addend);
	const char *text = NULL;
	GElf_Sym sym;

	if (GELF_R_SYM(rela->r_info))
		text = get_symbol(&slots->table, GELF_R_SYM(rela->r_info),
				  &sym);
	else if (resolver && resolver->start == (uint64_t)rela->r_addend)
		text = symbol_name(known, resolver);
	if (text && *text)
		snprintf(name, size, "%s", text);
	else
		snprintf(name, size, "offset_%#" PRIx64, offset);
}

static int add_entries(struct symbols *plt, const struct symbols *known,
		       const struct elf_file *file, const struct slots *slots)
{
	uint64_t head = file->machine == EM_X86_64 ? 16 : 32, size = 16;
	struct symbol symbol = { .binding = BINDING_GLOBAL, .typed = true };
	size_t count = slots->list.len;
	GElf_Shdr shdr, second;
	char name[1024];

	if (!count || !elf_file_section(file, ".plt", &shdr))
		return 0;
	if (!slots->table.data || shdr.sh_size < head + count * size) {
		/* A static program's has no code for lazy binding. */
		head = 0;
		size = shdr.sh_size / count;
	} else if (file->machine == EM_AARCH64 &&
		   shdr.sh_size >= head + count * 24 &&
		   (shdr.sh_size - head - count * 24) % 32 == 0 &&
		   shdr.sh_size != head + count * size + 32) {
		size = 24; /* with BTI or pointer authentication */
	}
	symbol.start = shdr.sh_addr;
	symbol.end = symbol.start + head;
	if (head && symbols_add(plt, symbol, ".plt", ""))
		return -ENOMEM;
	if (elf_file_section(file, ".plt.sec", &second)) {
		shdr = second;
		symbol.end = shdr.sh_addr;
	}
	vec_for_each(rela, &slots->list) {
		symbol.start = symbol.end;
		symbol.end += size;
		name_slot(name, sizeof(name), known, slots, rela,
			  symbol.start - shdr.sh_addr + shdr.sh_offset);
		if (symbols_add(plt, symbol, name, "@plt"))
			return -ENOMEM;
	}
	return 0;
}

static int add_plt(struct symbols *symbols, const struct elf_file *file)
{
	struct symbols plt = { 0 };
	struct slots slots = { 0 };
	int ret = read_slots(&slots, file);

	if (!ret)
		ret = add_entries(&plt, symbols, file, &slots);
	if (!ret && plt.list.len) {
		/* _init has no size, and would reach across the PLT. */
		vec_for_each(symbol, &symbols->list) {
			if (symbol->start < plt.list.at[0].start)
				symbol->end = min_u64(symbol->end,
						      plt.list.at[0].start);
		}
	}
	vec_for_each(symbol, &plt.list) {
		if (!ret)
			ret = symbols_add(symbols, *symbol,
					  symbol_name(&plt, symbol), "");
	}
	vec_free(&slots.list);
	symbols_free(&plt);
	return ret;
}

int symbols_from_elf(struct symbols *symbols, const struct elf_file *file,
		     const struct elf_file *debug)
{
	int ret = add_table(symbols, debug->elf ? debug : file, ".symtab");

	if (!ret)
		ret = add_table(symbols, file, ".dynsym");
	if (ret || (file->machine != EM_AARCH64 && file->machine != EM_X86_64))
		return ret;
	symbols_sort(symbols);
	return add_plt(symbols, file);
}

int symbols_from_vmlinux(struct symbols *symbols, const struct elf_file *file)
{
	return add_table(symbols, file, ".symtab");
}
